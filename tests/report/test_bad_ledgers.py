"""The reader trusts nothing in a ledger."""
import os
import shutil
import struct

import pytest

from support.harness import BUILD, OPENCL, REFAUDIT, ROOT, audit, build, make, need, report, run

FIRST_RECORD = 4096
DAMAGE = {
    "empty": (lambda data: b"", "empty"),
    "foreign": (lambda data: b"\x7fELF" + data[4:], "not a refaudit ledger"),
    "cut in the header": (lambda data: data[:20], "truncated"),
    "cut short": (lambda data: data[:9000], "truncated"),
    "newer": (lambda data: data[:8] + struct.pack("<I", 99) + data[12:], "format version 99"),
    "huge": (lambda data: data[:16] + struct.pack("<Q", 1 << 60) + data[24:], "corrupt"),
    "zeroed": (lambda data: data[:FIRST_RECORD].ljust(len(data), b"\0"), "corrupt"),
    "overwritten": (lambda data: data[:FIRST_RECORD].ljust(len(data), b"\xff"), "corrupt"),
}


@pytest.fixture
def ledger(tmp_path):
    audit(build("programs/leak_events.c", OPENCL), 5, options=["--ledger-dir", tmp_path])
    return next(tmp_path.iterdir())


@pytest.mark.parametrize("name", DAMAGE)
def test_damaged_ledger_is_named_and_loses_no_other(ledger, name):
    damage, cause = DAMAGE[name]
    bad = ledger.with_name("bad.ledger")
    bad.write_bytes(damage(ledger.read_bytes()))
    alone = run(REFAUDIT, "report", bad)
    assert (alone.returncode, len(alone.stderr.splitlines())) == (125, 1)
    assert str(bad) in alone.stderr and cause in alone.stderr
    together = report(ledger.parent)
    assert (together.status, together.verdict, together.findings[0]["count"]) == (125, "incomplete", 5)


def test_fifo_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.ledger")
    assert "not a regular file" in run(REFAUDIT, "report", tmp_path, timeout=20).stderr


def test_short_seeded_fuzzing_finds_nothing(tmp_path):
    need("clang")
    make(f"{BUILD}/fuzz")
    for seeds in sorted((ROOT / "tests/samples").iterdir()):
        corpus = shutil.copytree(seeds, tmp_path / seeds.name)
        done = run("setarch", "-R", BUILD / "fuzz", "-seed=1", "-runs=4000", "-timeout=20", corpus,
                   env={"FUZZ_READER": seeds.name}, cwd=tmp_path)
        assert done.returncode == 0 and "Done 4000 runs" in done.stderr, done.stderr[-3000:]
