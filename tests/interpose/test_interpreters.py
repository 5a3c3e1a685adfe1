"""The Python or Julia line, not the interpreter's."""
import json
import os

import pytest

from support.harness import SYSTEM_PYTHON, TESTS, audit, line_of, toolchain

SCRIPT, JULIA_SCRIPT = "programs/python_hoards.py", "programs/finalizers.jl"
WITH_PYOPENCL = ["debian", "3.10", "3.11", "3.12", "3.13", "3.14"]


@pytest.fixture(params=[*WITH_PYOPENCL, "3.15"])
def python(request):
    if request.param == "debian":
        return SYSTEM_PYTHON
    return toolchain(f"python-{request.param}") / "bin/python"


def hoards(result):
    return [(f["count"], f["site"]["file"], f["site"]["line"]) for f in result.findings if f["kind"] == "hoard"]


def expected(prefix=""):
    return [(count, str(TESTS / SCRIPT), line_of(SCRIPT, prefix + mark))
            for count, mark in ((1201, "first"), (1200, "second"))]


@pytest.mark.parametrize("python", WITH_PYOPENCL, indirect=True)
def test_pyopencl_hoards_at_two_lines(python):
    result = audit(python, TESTS / SCRIPT, "through_pyopencl")
    assert hoards(result) == expected("pyopencl ") and len(result.findings) == 2, result.stderr
    assert all("drop each" in f["help"] and "clRelease" not in f["help"] for f in result.findings)
    without_paths = audit(python, TESTS / SCRIPT, "through_pyopencl", options=["--scan-seconds=0"])
    assert "collector" in next(f["help"] for f in without_paths.findings if f["kind"] == "hoard")


@pytest.mark.parametrize("way", ["through_ctypes", "on_a_thread", "in_a_task", "in_a_child", "during_shutdown"])
def test_ctypes_hoards_at_two_lines(python, way):
    result = audit(python, TESTS / SCRIPT, way)
    assert hoards(result) == expected() and result.status in (0, 23) and not result.report["problems"], result.stderr
    generator = [f for f in result.findings if f["kind"] == "hoard"][1]["stack"]
    assert [(f["function"], f["line"]) for f in generator if f.get("language")][:2] == [
        ("événements", line_of(SCRIPT, "second")), ("through_ctypes", line_of(SCRIPT, "consumer"))]


def test_rules_and_baselines_work_on_python_frames(tmp_path):
    (tmp_path / "rules").write_text("hoard:^événements$\n")
    command = [SYSTEM_PYTHON, TESTS / SCRIPT, "through_ctypes"]
    first = audit(*command, options=["--suppressions", tmp_path / "rules"])
    assert hoards(first) == expected()[:1]
    (tmp_path / "old.json").write_text(json.dumps(first.report))
    moved = tmp_path / "python_hoards.py"
    moved.write_text("\n" * 7 + (TESTS / SCRIPT).read_text())
    again = audit(SYSTEM_PYTHON, moved, "through_ctypes", options=["--baseline", tmp_path / "old.json"])
    assert [f["baseline"] for f in again.findings] == ["known", "known"]


def test_unknown_interpreter_gets_native_frames_and_a_note():
    result = audit(toolchain("python-3.9") / "bin/python", TESTS / SCRIPT, "through_ctypes")
    assert "cannot be read" in result.stderr and result.findings
    assert not any(frame.get("language") for finding in result.findings for frame in finding["stack"])


@pytest.mark.parametrize("arguments, kind, status", [([], "hoard", 0), (["killed"], "live", 137)])
def test_julia_events_that_only_finalizers_free(arguments, kind, status):
    result = audit(toolchain("julia") / "bin/julia", TESTS / JULIA_SCRIPT, *arguments)
    assert result.brief() == [(kind, 100000, "cl_event", line_of(JULIA_SCRIPT))], result.stderr
    assert result.status == status
    assert result.findings[0]["site"]["function"] == "launch" and "finaliz" in result.findings[0]["help"]
    assert arguments or os.listdir(os.environ["TMPDIR"]) == []
