"""Paths through C and C++ objects: stale slots, owners, locals, samples and damaged ledgers."""
import random

import pytest

from bench.measure_paths import judge_generated
from support.harness import OPENCL, SHARED, TESTS, audit, build, line_of, need, report
from support.path_scores import RIGHT

SOURCE = "programs/paths/stale_and_shared.cpp"


def audit_shape(shape, *flags, compiler="g++", options=()):
    return audit(build(SOURCE, *flags, OPENCL, compiler=need(compiler)), shape, options=options)


def paths_of(finding):
    return [(path["path"], path["count"]) for path in finding["holder"].get("paths", [])]


@pytest.mark.parametrize("shape, state, paths", [
    ("two_globals", "held", [("first", 1), ("second", 1)]),
    ("cleared", "lost", []),
    ("popped", "held", [("waiting[]", 190)]),
    ("borrowed", "held", [("canvas->tiles[]->pixels", 1)]),
    ("lost_owner", "lost", [("Canvas.tiles[]->pixels", 1)])])
def test_only_true_holders_are_named(shape, state, paths):
    result = audit_shape(shape)
    assert [(f["holder"]["state"], paths_of(f)) for f in result.findings] == [(state, paths)], result.stderr


@pytest.mark.parametrize("compiler, level", [("g++", "-O0"), ("clang++", "-O2")])
def test_hoard_in_a_local_variable(compiler, level):
    [finding] = audit_shape("local", level, compiler=compiler).findings
    assert paths_of(finding)[0][0] == "sketch.tiles[]->pixels (a local of main)"
    assert "clRelease" not in finding["help"]


def test_cycle_is_shown_once_with_all_that_it_holds():
    result = audit_shape("cycle")
    assert sorted(f["type"] for f in result.findings) == ["cl_event", "cl_mem"]
    assert result.stderr.count("leak: ") == 1 and result.stderr.count("also in this cycle: 1 cl_") == 1
    assert "Tile.neighbour keeps its own object alive" in result.stderr


def test_many_handles_are_sampled():
    result = audit_shape("many")
    [(path, count)] = paths_of(result.findings[0])
    assert path == "canvas->tiles[]->pixels" and 47000 < count < 53000


def test_without_debug_information_vtables_and_sizes_are_given():
    [finding] = audit_shape("borrowed", "-g0").findings
    assert paths_of(finding) == [("a_recent_tile -> block of 40 bytes +0", 1)]
    [finding, _] = audit_shape("cycle", "-g0").findings
    assert paths_of(finding)[0][0].startswith("Tile +")


@pytest.mark.parametrize("references, kind", [(8, "kept"), (900, "leak")])
def test_references_beyond_the_slots_have_leaked(tmp_path, references, kind):
    (tmp_path / "library.c").write_text("""#include "opencl_setup.h"
        struct gpu gpu;
        cl_mem table;
        void library_retain(long count) {
            gpu = gpu_open();
            table = NEW_BUFFER(gpu, 64);
            while (count--) clRetainMemObject(table);
        }""")
    library = build(tmp_path / "library.c", "-g0", *SHARED, OPENCL)
    program = build("programs/uses_library.c", "-Wl,--no-as-needed", library, OPENCL)
    result = audit(program, "library_retain", references)
    assert {f["kind"] for f in result.report["findings"] if f["type"] == "cl_mem"} == {kind}


@pytest.mark.parametrize("seed", [1, 4, 5])
def test_generated_owners_are_named(tmp_path, seed):
    assert [outcome for outcome in judge_generated(seed, tmp_path) if outcome.verdict != RIGHT] == []


def test_damaged_searches_do_not_stop_the_report(tmp_path):
    audit_shape("cycle", options=["--ledger-dir", tmp_path])
    [ledger] = tmp_path.glob("*.ledger")
    whole = ledger.read_bytes()
    piece_kind, unit = 22, 32
    pieces = [at for at in range(4096, len(whole), unit) if whole[at:at + 2] == bytes([piece_kind, 0])]
    assert pieces
    chance = random.Random(1)
    for _ in range(30):
        damaged = bytearray(whole)
        for _ in range(6):
            piece = chance.choice(pieces)
            size = int.from_bytes(whole[piece + 8:piece + 16], "little")
            damaged[piece + 16 + chance.randrange(size)] = chance.choice([0, 1, 7, 255])
        ledger.write_bytes(damaged)
        assert "cl_mem" in {finding["type"] for finding in report(ledger).findings}


@pytest.mark.parametrize("order", ["first", "last"])
def test_acquire_that_filled_a_surviving_slot_is_blamed(order):
    source, flag = "programs/paths/surviving_owner.cpp", f"-DPREVIEW_FIRST={order == 'first':d}"
    [finding] = audit(build(source, flag, OPENCL, compiler="g++")).findings
    assert (finding["confidence"], finding["holder"]["line"]) == ("likely", line_of(source, f"preview {order}"))
    audit(build(source, flag, "-DREPAIRED=1", OPENCL, compiler="g++")).assert_clean()


def test_budget_in_bytes_names_the_holder():
    result = audit_shape("local", options=["--max-live", "cl_mem=64KiB"])
    [limit] = [finding for finding in result.findings if finding["kind"] == "limit"]
    assert paths_of(limit)[0][0] == "sketch.tiles[]->pixels (a local of main)"


def test_released_ledger_with_a_search_opens():
    [finding] = report(TESTS / "samples/ledgers/holders/v2-search.ledger").findings
    assert paths_of(finding) == [("keeps -> block of 24 bytes", 3)]
