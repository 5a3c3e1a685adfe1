"""The advice goes to the party that can act on it, and never asks for a release too many."""
import pytest

from support.harness import REFAUDIT, SYSTEM_PYTHON, TESTS, audit, build, line_of, run, toolchain
from whole.test_runtimes import dpcpp_env

NATIVE, SCRIPT = "sycl/native_handles.cpp", "programs/pyopencl_all_kernels.py"


def audit_native(fault):
    prefix = toolchain("dpcpp")
    program = build(NATIVE, "-fsycl", "-O0", "-w", f"-L{prefix}/lib", "-lOpenCL", "-lsycl",
                    compiler=prefix / "bin/icpx")
    return audit(program, fault, env=dpcpp_env(prefix))


def leaks(result):
    return [finding for finding in result.findings if finding["kind"] == "leak"]


def test_balanced_native_handles_are_clean():
    audit_native("none").assert_clean()


def test_balanced_get_native_is_not_blamed_for_a_lost_queue():
    result = audit_native("queue")
    assert result.brief() == [("leak", 1, "ur_queue", line_of(NATIVE, "queue"))], result.stderr
    assert "cl_context" in [pin["type"] for pin in result.findings[0]["pins"]]
    assert "SYCL object made here is never destroyed" in result.findings[0]["help"]


@pytest.mark.parametrize("fault, count", [("native", 1), ("both", 2)])
def test_unbalanced_get_native_is_still_the_users(fault, count):
    result = audit_native(fault)
    assert ("leak", 1, "cl_context", line_of(NATIVE, "native")) in result.brief(), result.stderr
    assert len(leaks(result)) == count and "is a fault of" not in result.stderr


def test_runtimes_extra_retain_is_called_its_own():
    result = audit_native("runtime")
    [leak] = leaks(result)
    assert "is a fault of libsycl" in leak["help"] and "Your object was destroyed" in leak["help"], result.stderr
    assert "get_native at " in leak["help"] and f"native_handles.cpp:{line_of(NATIVE, 'runtime')}." in leak["help"]


def test_buffer_that_is_never_destroyed_is_the_users():
    result = audit_native("lost-buffer")
    assert leaks(result) and "is a fault of" not in result.stderr, result.stderr


@pytest.mark.parametrize("form", ["text", "json", "html", "sarif", "junit", "github"])
def test_bindings_extra_retain_is_called_its_own(form, tmp_path):
    done = run(REFAUDIT, "run", f"--format={form}", "--output", tmp_path / "report", SYSTEM_PYTHON, TESTS / SCRIPT,
               "all")
    text = (tmp_path / "report").read_text()
    assert done.returncode == 23 and "is a fault of pyopencl/_cl" in text and "Your object was destroyed" in text
    assert "your call to Program.all_kernels at " in text and f"all_kernels.py:{line_of(SCRIPT)}." in text


def test_script_that_avoids_the_call_is_clean():
    audit(SYSTEM_PYTHON, TESTS / SCRIPT, "one").assert_clean()


def test_scripts_own_retain_is_not_the_bindings_fault():
    result = audit(SYSTEM_PYTHON, TESTS / SCRIPT, "own-retain")
    assert leaks(result) and "is a fault of" not in result.stderr, result.stderr
