"""SYCL and Unified Runtime on real DPC++, and the real HSA and HIP libraries without a device."""
import signal

import pytest

from support.harness import DPCPP_RELEASES, SHARED, audit, build, line_of, run, toolchain

SYCL, UNIFIED = "sycl/program.cpp", "sycl/unified_runtime.c"


@pytest.fixture(params=DPCPP_RELEASES.values())
def prefix(request):
    return toolchain(request.param)


def dpcpp_env(prefix):
    return {"LD_LIBRARY_PATH": prefix / "lib", "OCL_ICD_VENDORS": prefix / "etc/OpenCL/vendors",
            "UR_ADAPTERS_FORCE_LOAD": prefix / "lib/libur_adapter_opencl.so"}


def audit_sycl(prefix, fault):
    program = build(SYCL, "-fsycl", "-O0", "-w", f"-L{prefix}/lib", "-lOpenCL", "-lsycl",
                    build("programs/static_scheduler.c", *SHARED), compiler=prefix / "bin/icpx")
    return audit(program, fault, env=dpcpp_env(prefix))


def audit_unified(prefix, fault):
    program = build(UNIFIED, f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath-link,{prefix}/lib", "-lur_loader",
                    *["-DTAKES_ADAPTER_LIST"] * (prefix.name != "dpcpp"))
    return audit(program, fault, env=dpcpp_env(prefix))


def test_correct_sycl_program_is_clean(prefix):
    result = audit_sycl(prefix, "none")
    result.assert_clean()
    assert result.stdout.count("from the device") == result.stdout.count("63") == 2
    assert {"ur_mem", "ur_usm", "ur_event", "cl_mem", "cl_event"} <= set(result.totals)


@pytest.mark.parametrize("fault, type_name, pins", [
    ("memory", "ur_usm", ["ur_context", "cl_svm"]), ("native", "cl_command_queue", []),
    ("cycle", "ur_mem", ["cl_mem"])])
def test_sycl_fault_is_reported_once_at_the_users_line(prefix, fault, type_name, pins):
    result = audit_sycl(prefix, fault)
    if fault == "native" and prefix.name != "dpcpp":
        # These releases take the native reference through Unified Runtime.
        pins = ["ur_context", "cl_command_queue"]
    # A buffer that is never destroyed also holds its queue and context, inside libsycl.
    found = [f for f in result.findings if fault != "cycle" or f["type"] == type_name]
    assert [(f["kind"], f["count"], f["site"]["line"]) for f in found] == [
        ("leak", 1, line_of(SYCL, fault))], result.stderr
    assert (found[0], [p["type"] for p in found[0]["pins"]]) == (result.findings[0], pins)


@pytest.mark.parametrize("fault, type_name", [("late-queue", "ur_queue"), ("late-buffer", "ur_mem")])
def test_sycl_object_destroyed_after_its_runtime(prefix, fault, type_name):
    # The release never leaves libsycl, which drops it or crashes. That varies between runs, also without refaudit.
    runs = []
    while len(runs) < 20 and 23 not in [result.status for result in runs]:
        runs.append(audit_sycl(prefix, fault))
    *crashed, exited = runs
    for result in crashed:
        assert result.status in (128 + signal.SIGSEGV, 128 + signal.SIGABRT)
        assert ("live", 1, type_name, line_of(SYCL, fault)) in result.brief(), result.stderr
    assert ("leak", 1, type_name, line_of(SYCL, fault)) in exited.brief(), exited.stderr
    assert {"after the SYCL runtime" in error["help"] for error in exited.errors} == {True}


@pytest.mark.parametrize("fault, count, type_name, pins", [
    ("retain", 1, "ur_context", {"cl_context"}), ("events", 6, "ur_event", {"ur_queue", "ur_context", "cl_event"})])
def test_unified_runtime(prefix, fault, count, type_name, pins):
    audit_unified(prefix, "none").assert_clean()
    result = audit_unified(prefix, fault)
    assert result.brief() == [("leak", count, type_name, line_of(UNIFIED, fault))], result.stderr
    assert {pin["type"] for pin in result.findings[0]["pins"]} == pins


def test_unified_runtime_destructor_after_tear_down(prefix):
    result = audit_unified(prefix, "late")
    assert result.brief() == [("late-release", 1, "ur_mem", line_of(UNIFIED, "late"))], result.stderr


def test_real_amd_libraries_without_a_device():
    program = build("programs/amd_without_a_device.c", "-lhsa-runtime64", "-lamdhip64")
    native = run(program).stdout
    if "0" in native.split():
        pytest.skip("this machine has an AMD GPU")
    result = audit(program)
    assert (result.stdout, result.verdict, result.totals) == (native, "clean", {})
