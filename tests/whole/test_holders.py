"""Lost or kept: who still holds a handle when the exit begins."""
import json
import re

import pytest

from bench.measure_holders import judge, library_user
from support.harness import (OPENCL, REFAUDIT, ROOT, SHARED, SYSTEM_PYTHON, TESTS, audit, build, level_zero_env,
                             line_of, need, preloaded, report, run)

USER = "programs/uses_library.c"


def events(result):
    return [(f["kind"], f["count"], f["holder"]["state"], f["holder"]["by"])
            for f in result.report["findings"] if f["type"] == "cl_event"]


@pytest.mark.parametrize("allocator", ["glibc", "asan"])
def test_generated_holders_are_all_judged_rightly(allocator):
    rows = [row for seed in range(3) for row in judge(allocator, seed)]
    assert len({style for style, _, _ in rows}) == 14 and [row for row in rows if not row[2]] == []


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
def test_other_allocators_never_lose_what_is_kept(allocator):
    rows = [row for seed in range(3) for row in judge(allocator, seed)]
    assert {is_right for _, kind, is_right in rows if kind == "kept"} == {True}
    lost = [is_right for _, kind, is_right in rows if kind == "leak"]
    assert sum(lost) >= 0.95 * len(lost) > 10


@pytest.mark.quick
@pytest.mark.parametrize("ending", ["return", "exit", "exit-on-thread", "busy"])
def test_cache_that_a_destructor_drops_is_kept(ending):
    result = audit(library_user(), "library_cache", 30, ending)
    result.assert_clean()
    assert events(result) == [("kept", 30, "held", "cache")]
    assert re.fullmatch(r"refaudit: no leaks in 1 process; 32 kept by libraries; \d+ calls checked\n", result.stderr)


@pytest.mark.parametrize("change", ["unmap", "trim"])
def test_memory_given_back_during_the_search_does_not_change_its_result(change):
    source = "programs/changes_memory_during_search.c"
    result = audit(build(source, "-rdynamic", OPENCL), change)
    assert result.stdout == f"{change}\n"
    found = {f["site"]["line"]: (f["count"], f["holder"]["state"], [path["path"] for path in f["holder"]["paths"]])
             for f in result.findings if f["type"] == "cl_event"}
    assert found == {line_of(source, "held"): (30, "held", ["shelves->next->events[]"]),
                     line_of(source, "lost"): (30, "lost", [])}


@pytest.mark.quick
def test_library_that_loses_one_event_a_frame():
    result = audit(library_user(), "library_draw", 20)
    assert (result.status, events(result)) == (23, [("leak", 20, "lost", None)])
    assert result.findings[0]["stack"][1]["line"] == line_of(USER, "call")
    assert "keeping_library.so made" in result.stderr
    audit(library_user(library_flags=("-g0", "-DREPAIRED=1")), "library_draw", 20).assert_clean()


@pytest.mark.parametrize("count, kind", [(999, "kept"), (1000, "leak")])
def test_large_and_growing_cache_is_a_leak(count, kind):
    assert events(audit(library_user(), "library_cache", count)) == [(kind, count, "held", "cache")]


@pytest.mark.parametrize("flags, options", [("-g", []), ("-g0", ["--own", "keeping_*.so$"])])
def test_library_of_ones_own_leaks_what_it_holds(flags, options):
    result = audit(library_user(library_flags=[flags]), "library_cache", 3, options=options)
    assert (result.status, events(result)) == (23, [("leak", 3, "held", "cache")])


def test_strict_gate():
    result = audit(library_user(), "library_cache", 3, options=["--fail-on=kept"])
    assert result.status == 23 and "kept: 3 cl_event" in result.stderr


@pytest.mark.parametrize("name", ["text", "json", "sarif", "junit", "github", "html", "memcheck"])
def test_holder_of_the_users_own_leak_is_in_every_format(name):
    done = run(REFAUDIT, "run", "--format", name, "--", library_user(), "library_cache", 1, "own")
    expected = {"json": r'"by": ?"own_context"', "html": r'(?s)"held by".*"own_context"|"own_context".*"held by"'}
    assert done.returncode == 23 and re.search(expected.get(name, "held by: own_context"), done.stderr)
    if name == "json":
        assert json.loads(done.stderr)["findings"][0]["holder"]["paths"][0]["path"] == "own_context"


def test_search_can_be_turned_off():
    result = audit(library_user(), "library_cache", 3, options=["--scan-seconds=0"])
    assert (result.status, events(result)) == (23, [("leak", 3, "unknown", None)])


def test_search_that_cannot_run_says_so():
    program = build("cases/last_pool_missed.c", "-lze_loader")
    done = preloaded(need("valgrind"), "-q", program, env=level_zero_env())
    assert done.returncode == 0 and "leak: 1 ze_event_pool" in done.stderr and "holder:" not in done.stderr
    assert "did not finish, since it cannot run under valgrind" in done.stderr


def test_rule_and_baseline_for_a_leak_cover_it_once_it_is_kept(tmp_path):
    command = [library_user(), "library_cache", 3]
    (tmp_path / "old.json").write_text(json.dumps(audit(*command, options=["--scan-seconds=0"]).report))
    (tmp_path / "rules").write_text("leak:keeping_library")
    for option in (["--baseline", tmp_path / "old.json"], ["--suppressions", tmp_path / "rules"]):
        result = audit(*command, options=["--fail-on=kept", *option])
        assert (result.status, result.report["fixed"], result.report["unused_suppressions"]) == (0, [], [])


def test_json_folds_notes_and_still_serves_as_a_baseline(tmp_path):
    audit(library_user(), "library_generate", 1, options=["--ledger-dir", tmp_path])
    brief, whole = ([f for f in report(tmp_path, options=options).report["findings"] if f["kind"] == "kept"]
                    for options in ([], ["--verbose"]))
    assert len(brief) < 6 < len(whole) and sum(f["count"] for f in brief) == sum(f["count"] for f in whole)
    (tmp_path / "old.json").write_text(json.dumps(report(tmp_path).report))
    assert report(tmp_path, options=["--fail-on=note", "--baseline", tmp_path / "old.json"]).status == 0


def test_drivers_objects_are_told_from_the_programs():
    source = "programs/starts_like_a_driver.c"
    assert {f["holder"]["state"]: f["site"]["line"] for f in audit(build(source, OPENCL)).findings} == {
        state: line_of(source, state) for state in ("held", "lost")}


@pytest.mark.parametrize("store, state", [("dropped = None", "lost"), ("pass", "held")])
def test_raw_handle_in_a_script(store, state):
    script = ("import ctypes, sys\nopencl = ctypes.CDLL('libOpenCL.so.1')\n"
              "opencl.clCreateContextFromType.restype = ctypes.c_void_p\n"
              "dropped = opencl.clCreateContextFromType(None, ctypes.c_ulong(0xffffffff), None, None, None)\n" + store)
    [finding] = audit(SYSTEM_PYTHON, "-c", script).findings
    assert (finding["kind"], finding["site"]["line"], finding["holder"]["state"]) == ("leak", 4, state)
    assert "gc.collect" not in finding["help"]


def test_package_that_the_interpreter_takes_apart_at_exit(tmp_path):
    package = tmp_path / "site-packages"
    package.mkdir()
    (package / "pool.py").write_text(
        "import ctypes\nopencl = ctypes.CDLL('libOpenCL.so.1')\n"
        "opencl.clCreateContextFromType.restype = ctypes.c_void_p\n"
        "made = [opencl.clCreateContextFromType(None, ctypes.c_ulong(0xffffffff), None, None, None) for _ in 'abcde']")
    result = audit(SYSTEM_PYTHON, "-c", "import pool", env={"PYTHONPATH": package})
    assert [(f["kind"], f["count"]) for f in result.report["findings"]] == [("kept", 5)]


@pytest.mark.parametrize("flags, severity", [("-g0", "note"), ("-g", "error")])
def test_late_release_of_a_librarys_own_object(flags, severity):
    hsa = build("drivers/hsa.c", *SHARED, name="libhsa-runtime64.so")
    library = build("programs/releases_late.c", *SHARED, flags, hsa)
    result = audit(build("programs/empty.c", "-Wl,--no-as-needed", library))
    assert [f["severity"] for f in result.report["findings"] if f["kind"] == "late-release"] == [severity]
    assert result.status == (23 if severity == "error" else 0)


@pytest.mark.parametrize("place", [0, 2])
def test_late_release_of_the_programs_object_is_an_error_beside_the_librarys_own(place):
    hsa = build("drivers/hsa.c", *SHARED, name="libhsa-runtime64.so")
    library = build("programs/releases_late.c", *SHARED, "-g0", hsa)
    result = audit(build("programs/releases_late.c", f"-DPROGRAM={place}", library, hsa))
    assert [(f["severity"], f["count"]) for f in result.report["findings"] if f["kind"] == "late-release"] == [
        ("error", 2)]


def test_library_handle_is_one_finding_with_what_it_made():
    source = "programs/forgets_library_handles.c"
    library = build("drivers/math_library.c", *SHARED, "-g0", OPENCL)
    result = audit(build(source, library, OPENCL))
    found = [(f["type"], f["site"]["line"], sorted(tuple(pin.values()) for pin in f["pins"])) for f in result.findings]
    assert sorted(found) == [
        ("cublasHandle", line_of(source, "blas"), [("cl_event", 2), ("cl_mem", 1)]),
        ("cufftHandle", line_of(source, "plan"), [("cl_mem", 1)])]
    audit(build(source, "-DREPAIRED=1", library, OPENCL)).assert_clean()


def test_stock_rules_are_few_and_narrow():
    rules = re.findall(r"^\w.*", (ROOT / "report/gate/stock.supp").read_text(), re.M)
    assert 0 < len(rules) <= 10 and [rule for rule in rules if not re.search(" type=.* call=.* at=caller", rule)] == []


def test_ledger_of_version_1_is_judged_as_before():
    ledger = TESTS / "samples/ledgers/holders/v1-opencv.ledger"
    assert (report(ledger).status, report(ledger, options=["--no-stock-suppressions"]).status) == (0, 23)
    assert sorted(f["kind"] for f in report(TESTS / "samples/ledgers/holders/v2-kept.ledger").report["findings"]) == [
        "kept", "kept", "kept", "leak"]


def test_quarantine_holds_back_no_handle_that_owns_others():
    library = build("drivers/math_library.c", *SHARED, "-g0", OPENCL)
    result = audit(build("programs/forgets_library_handles.c", "-DREPAIRED=1", library, OPENCL),
                   options=["--quarantine=8"])
    result.assert_clean()
    assert result.totals["cl_event"]["live"] == 0
