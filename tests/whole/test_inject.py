"""Leaks on error paths."""
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.error_paths import PATHS, check_pair, inject
from support.harness import (LEVEL_ZERO, OPENCL, REFAUDIT, SYSTEM_PYTHON, TESTS, audit, build, level_zero_env, line_of,
                             need, preloaded, run)

EARLY = "error_paths/early_return.c"


@pytest.fixture
def program():
    return build(EARLY, OPENCL)


def spec_of(program):
    return inject(program).findings[0]["injected"][0]["fail_at"]


@pytest.mark.parametrize("source", PATHS)
def test_pair_on_opencl(source):
    check_pair(source, *(build(source, f"-DREPAIRED={n}", OPENCL) for n in (0, 1)))


@pytest.mark.parametrize("source", PATHS)
def test_pair_on_level_zero(source):
    check_pair(source, *(build(source, f"-DREPAIRED={n}", "-DZERO", LEVEL_ZERO) for n in (0, 1)),
               env=level_zero_env(driver="intel"))


@pytest.mark.quick
def test_text_says_what_one_failure_loses(program):
    result = inject(program, cwd=TESTS / "error_paths")
    first, second, third = (line_of(EARLY, mark) for mark in ("first", "second", "third"))
    assert result.stderr.splitlines()[0] == (f"leak: if clCreateBuffer at early_return.c:{third} fails, "
                                             f"2 cl_mem from early_return.c:{first} and {second} are leaked")
    assert result.stderr.endswith("1 leak in 5 failures tried; 2 only ended the program\n")
    assert result.findings[0]["injected"][0]["error"] == "CL_MEM_OBJECT_ALLOCATION_FAILURE"
    audit(program).assert_clean()


def test_printed_command_repeats_it(program):
    command = shlex.split(re.search("repeat: refaudit (.*)", inject(program).stderr).group(1))
    again = run(REFAUDIT, *command)
    assert again.returncode == 23 and "was made to fail" in again.stderr and "2 leaks" in again.stderr


def test_spec_survives_an_edit_and_a_rebuild(program, tmp_path):
    moved = tmp_path / "early_return.c"
    moved.write_text("\n" * 9 + (TESTS / EARLY).read_text())
    result = audit(build(moved, "-O2", "-fno-optimize-sibling-calls", OPENCL), options=["--fail-at", spec_of(program)])
    assert [f["site"]["line"] - 9 for f in result.findings] == [line_of(EARLY, "first"), line_of(EARLY, "second")]


def test_spec_works_under_gdb_and_with_a_bare_preload(program):
    spec = spec_of(program)
    result = audit(need("gdb"), "-batch", "-ex", "set breakpoint pending on", "-ex", "break refaudit_fail_call", "-ex",
                   "run", "-ex", "bt", "-ex", "continue", program, options=["--fail-at", spec])
    assert f"early_return.c:{line_of(EARLY, 'third')}" in result.stdout and len(result.findings) == 2, result.stderr
    assert "2 leaks" in preloaded(program, options=f"fail-at={spec}").stderr


@pytest.mark.parametrize("spec, status, words", [
    (f"clCreateBuffer@early_return.c:{line_of(EARLY, 'third')}", 23, "was made to fail"),
    ("clCreateBuffer@other.c:1", 125, "was never reached"), ("clReleaseMemObject@a.c:1", 125, "names no call that can"),
    ("clCreateBuffer", 125, "needs CALL@FILE:LINE")])
def test_spec_that_a_user_writes(program, spec, status, words):
    done = run(REFAUDIT, "run", "--fail-at", spec, program)
    assert done.returncode == status and words in done.stderr, done.stderr


def test_spec_may_name_a_callers_line(program):
    caller = inject(program).findings[0]["injected"][0]["stack"][1]["line"]
    result = audit(program, options=[f"--fail-at=clCreateBuffer@early_return.c:{caller}/3"])
    assert len(result.findings) == 2, result.stderr


def test_abort_is_named_but_is_no_finding():
    result = inject(build(EARLY, "-Dexit=give_up", TESTS / "programs/give_up.c", OPENCL))
    assert "ended the program: SIGABRT if clCreateContext" in result.stderr and len(result.findings) == 2


def test_another_threads_releases_are_no_clean_up():
    inject(build("programs/failing_beside_a_worker.c", OPENCL), options=["--only=UserEvent"]).assert_clean()


def test_each_round_can_be_tried():
    [finding] = inject(build("error_paths/array_in_a_loop.c", OPENCL), options=["--first=9"]).findings
    assert ([i["count"] for i in finding["injected"]], finding["count"], finding["references"]) == ([1, 2, 3], 3, 6)


def test_calls_that_share_a_line_are_each_tried(tmp_path):
    (tmp_path / "one_line.c").write_text(
        '#include "any_api.h"\nbuffer a, b, c;\nMAIN(MAKE(&a); MAKE(&b); if (!MAKE(&c)) DROP(a); DROP(b); DROP(c))')
    [finding] = inject(build(tmp_path / "one_line.c", OPENCL)).findings
    assert finding["injected"][0]["fail_at"].endswith("/3")


def test_baseline_does_not_hide_a_new_way_to_lose_a_handle(tmp_path):
    program = build("programs/raii_pipeline.cpp", "-DRAW_BUFFER", OPENCL)
    run(REFAUDIT, "inject", "--only=clCreateKernel", "--format=baseline", "--output", tmp_path / "old", program)
    assert [f["baseline"] for f in inject(program, options=["--baseline", tmp_path / "old"]).findings] == ["grown"]


def test_input_comes_from_a_file_but_not_from_a_pipe(program, tmp_path):
    (tmp_path / "input").write_text("go\n")
    command = ["sh", "-c", f"read word && {program}"]
    with open(tmp_path / "input") as file:
        assert len(inject(*command, stdin=file).findings) == 2
    assert "the command got no input" in inject(*command, input="go\n").stderr


def test_what_leaks_anyway_is_left_out():
    result = inject(build("programs/leak_events.c", OPENCL), 3)
    result.assert_clean()
    assert "1 error is left out" in result.stderr


def test_vendors_raii_wrappers_are_clean():
    result = inject(build("programs/raii_pipeline.cpp", OPENCL))
    result.assert_clean()
    assert result.report["injection"]["tried"] >= 8 and result.report["injection"]["gave_up"] == 0


def test_failures_that_lose_the_same_handles_are_one():
    result = inject(build("programs/raii_pipeline.cpp", "-DRAW_BUFFER", OPENCL))
    [finding] = result.findings
    assert len(finding["injected"]) >= 4 and len(re.findall("^leak: if", result.stderr, re.M)) == 1
    assert "the same if these fail" in result.stderr


def test_script_lines_are_failed_in_turn():
    result = inject(SYSTEM_PYTHON, "-c", "import pyopencl as cl\nc = cl.create_some_context(False)\n"
                    "a = cl.Buffer(c, 1, 8)\nb = cl.Buffer(c, 1, 8)", options=["--only=clCreateBuffer"])
    # PyOpenCL collects garbage and tries again.
    assert result.report["injection"] == {"tried": 2, "gave_up": 0, "left_out": 1, "not_tried": []}, result.stderr


def test_run_that_never_reaches_its_call_is_not_tried(program, tmp_path):
    other = build("programs/leak_events.c", OPENCL)
    result = inject("sh", "-c", f"{other} 0; test -e once || {program}; touch once", cwd=tmp_path)
    assert len(result.report["injection"]["not_tried"]) == 5 and "5 not tried" in result.stderr


def meet_failure(script):
    return inject("sh", "-c", script, options=["--only=make_second"],
                  env={"P": build("programs/meets_failure.c", OPENCL)})


@pytest.mark.parametrize("script, found, status", [
    ("$P cope; $P quit; true", [], 0), ("$P quit; $P leak; true", [("leak", 1)], 23),
    ("$P cope; $P crash; true", [("crash", 1)], 23), ("$P cope crash; true", [], 0),
    ("exec $P leak _exit", [("leak", 1)], 23), ("exec $P cope _exit", [], 0),
    ("$P cope _exit; true", [], 0), ("$P leak _exit; true", [], 125)])
def test_each_process_is_judged_by_its_own_end(script, found, status):
    result = meet_failure(script)
    assert ([(f["kind"], f["count"]) for f in result.findings], result.status) == (found, status), result.stderr


def test_each_process_has_its_own_share():
    result = meet_failure("$P leak; $P cope; $P leak")
    pids = [process["pid"] for process in result.report["processes"]]
    assert [(share["pid"], share["count"]) for share in result.findings[0]["processes"]] == [(pids[0], 1), (pids[2], 1)]


def test_end_that_nobody_saw_is_named():
    result = meet_failure(f"exec {SYSTEM_PYTHON} -c 'import os; os.system(\"exec $P crash\")'")
    assert "fails, the program dies of SIGSEGV" in result.stderr
    result = meet_failure(f"exec {SYSTEM_PYTHON} -c 'import ctypes as c; libc = c.CDLL(None); "
                          "libc.popen.restype = c.c_void_p; "
                          "libc.pclose(c.c_void_p(libc.popen(b\"exec $P crash\", b\"w\")))'")
    assert "ended the program: _exit or an unseen signal if clCreateBuffer" in result.stderr


def test_what_outlives_the_command_is_named_and_ended_in_any_group(tmp_path):
    result = meet_failure(f"timeout 99 sleep 99 & echo $! >> {tmp_path}/pids; $P cope")
    assert any("outlived the command" in note and "timeout" in note for note in result.report["notes"])
    assert all(map(is_gone, (tmp_path / "pids").read_text().split()))


def test_crash_of_a_grandchild_is_found():
    crasher = build("error_paths/unchecked_status.c", OPENCL)
    [finding] = inject("sh", "-c", f"{crasher}; true").findings
    assert finding["kind"] == "crash" and "SIGSEGV" in finding["message"]


@pytest.mark.parametrize("options, tried, status", [
    (["--only=make_pool"], 3, 23), (["--only", "gpu_open", "--jobs=2"], 2, 0), (["--only-own"], 5, 23),
    (["--only=absent"], 0, 125), (["--exit-code=7"], 5, 7), (["--fail-on=crash"], 5, 0)])
def test_options(program, options, tried, status):
    result = inject(program, options=options)
    assert (result.report["injection"]["tried"], result.status) == (tried, status), result.stderr


@pytest.mark.parametrize("source", [EARLY, "error_paths/unchecked_status.c"])
@pytest.mark.parametrize("form, option", [("suppressions", "--suppressions"), ("baseline", "--baseline"),
                                          ("json", "--baseline")])
def test_findings_can_be_accepted(source, form, option, tmp_path):
    program = build(source, OPENCL)
    assert run(REFAUDIT, "inject", "--format", form, "--output", tmp_path / "old", program).returncode == 23
    assert inject(program, options=[option, tmp_path / "old"]).status == 0


@pytest.mark.parametrize("form", ["sarif", "junit", "github", "html", "memcheck"])
def test_every_format_names_the_failure(program, form):
    done = run(REFAUDIT, "inject", "--format", form, "--output=-", program)
    assert done.returncode == 23 and "if clCreateBuffer at" in done.stdout and "--fail-at" in done.stdout


def test_report_fits_the_schema(program):
    jsonschema = pytest.importorskip("jsonschema")
    jsonschema.validate(inject(program).report, json.loads((TESTS.parent / "docs/report.schema.json").read_text()))


def is_gone(pid):
    status = Path(f"/proc/{pid}/stat")
    for _ in range(200):
        if not status.exists() or status.read_text().split()[2] == "Z":
            return True
        time.sleep(0.01)
    return False


def test_output_is_kept_out_of_the_way_and_nothing_outlives_a_run(program, tmp_path):
    result = inject("sh", "-c", f"echo loud; echo loud >&2; sleep 99 & echo $! >> pids; {program}", cwd=tmp_path)
    pids = (tmp_path / "pids").read_text().split()
    assert result.stdout == "" and "\nloud" not in result.stderr and len(pids) == 6 and all(map(is_gone, pids))
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_commands_own_status_comes_first(program):
    assert run(REFAUDIT, "inject", "absent-command").returncode == 127
    result = inject("sh", "-c", f"{program}; echo no input; exit 3")
    assert result.status == 3 and "its last line was: no input" in result.stderr


def test_progress_and_interruption(program, tmp_path):
    ours, theirs = pty.openpty()
    script = f"{program}; echo $$ >> pids; test $(wc -l < pids) -lt 3 || exec sleep 99"
    process = subprocess.Popen([REFAUDIT, "inject", "--timeout=60", "sh", "-c", script], stderr=theirs, cwd=tmp_path)
    os.close(theirs)
    shown = b""
    while shown.count(b"1 of 5 runs") < 3 or len((tmp_path / "pids").read_text().split()) < 3:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGTERM)
    assert process.wait(timeout=30) == 128 + signal.SIGTERM and b" s left" in shown
    assert b"interrupted before every failure" in os.read(ours, 65536)
    assert all(map(is_gone, (tmp_path / "pids").read_text().split())) and os.listdir(os.environ["TMPDIR"]) == []
