"""SYCL and Unified Runtime on real DPC++, and the real HSA and HIP libraries without a device."""
import signal

import pytest

from support.harness import DPCPP_RELEASES, SHARED, audit, build, intel_env, line_of, run, toolchain

SYCL, UNIFIED = "sycl/program.cpp", "sycl/unified_runtime.c"


@pytest.fixture(params=DPCPP_RELEASES.values())
def prefix(request):
    return toolchain(request.param)


def dpcpp_env(prefix):
    return {"LD_LIBRARY_PATH": prefix / "lib", "OCL_ICD_VENDORS": prefix / "etc/OpenCL/vendors",
            "UR_ADAPTERS_FORCE_LOAD": prefix / "lib/libur_adapter_opencl.so"}


def level_zero_adapter_env(prefix):
    return {**intel_env(), "LD_LIBRARY_PATH": f"{toolchain('level-zero')}/lib:{prefix}/lib",
            "UR_ADAPTERS_FORCE_LOAD": prefix / "lib/libur_adapter_level_zero.so"}


def audit_sycl(prefix, fault, env_for=dpcpp_env):
    program = build(SYCL, "-fsycl", "-O0", "-w", f"-L{prefix}/lib", "-lOpenCL", "-lsycl",
                    build("programs/static_scheduler.c", *SHARED), compiler=prefix / "bin/icpx")
    return audit(program, fault, env=env_for(prefix))


def audit_unified(prefix, fault, env_for=dpcpp_env):
    program = build(UNIFIED, f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath-link,{prefix}/lib", "-lur_loader",
                    *["-DTAKES_ADAPTER_LIST"] * (prefix.name != "dpcpp"))
    return audit(program, fault, env=env_for(prefix))


def test_correct_sycl_program_is_clean(prefix):
    result = audit_sycl(prefix, "none")
    result.assert_clean()
    assert result.stdout.count("from the device") == result.stdout.count("63") == 2
    assert {"ur_mem", "ur_usm", "ur_event", "cl_mem", "cl_event"} <= set(result.totals)


@pytest.mark.parametrize("fault, type_name, pins", [
    ("memory", "ur_usm", ["ur_context", "cl_svm"]), ("native", "cl_command_queue", []),
    ("cycle", "ur_mem", ["cl_mem", "ur_queue", "ur_context", "ur_event", "ur_program", "ur_kernel"])])
def test_sycl_fault_is_reported_once_at_the_users_line(prefix, fault, type_name, pins):
    result = audit_sycl(prefix, fault)
    if fault == "native" and prefix.name != "dpcpp":
        # These releases take the native reference through Unified Runtime.
        type_name, pins = "ur_queue", ["ur_context", "cl_command_queue"]
        # Which of the queue's references is named first depends on the timing of libsycl's threads.
        [finding] = result.findings
        suspects = [finding, *(stack for stack in finding["related"] if stack["relation"] == "suspect")]
        assert result.brief()[0][:3] == ("leak", 1, type_name) and len(suspects) <= 2
        assert line_of(SYCL, fault) in [stack["site"]["line"] for stack in suspects], result.stderr
    else:
        assert result.brief() == [("leak", 1, type_name, line_of(SYCL, fault))], result.stderr
    found = {pin["type"] for pin in result.findings[0]["pins"]}
    # What lies beneath a buffer's queue and context differs between releases.
    assert found >= set(pins) if fault == "cycle" else found == set(pins)
    assert ("after the SYCL runtime" in result.findings[0]["help"]) == (type_name in ("ur_mem", "ur_queue"))


@pytest.mark.parametrize("fault, type_name", [("late-queue", "ur_queue"), ("late-buffer", "ur_mem")])
def test_sycl_object_destroyed_after_its_runtime(prefix, fault, type_name):
    # The release never leaves libsycl, which drops it or crashes. That varies between runs, also without refaudit.
    result = audit_sycl(prefix, fault)
    kind = {23: "leak", 128 + signal.SIGSEGV: "live", 128 + signal.SIGABRT: "live"}[result.status]
    assert result.brief() == [(kind, 1, type_name, line_of(SYCL, fault))], result.stderr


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


@pytest.mark.parametrize("run_audit, source, fault, found", [
    (audit_sycl, SYCL, "memory", ("leak", 1, "ur_usm")), (audit_sycl, SYCL, "cycle", ("leak", 1, "ur_mem")),
    (audit_unified, UNIFIED, "retain", ("leak", 1, "ur_context")),
    (audit_unified, UNIFIED, "events", ("leak", 6, "ur_event")),
    (audit_unified, UNIFIED, "late", ("late-release", 1, "ur_mem"))])
def test_pairs_through_the_level_zero_adapter_on_intels_driver(prefix, run_audit, source, fault, found):
    twin, result = (run_audit(prefix, name, level_zero_adapter_env) for name in ("none", fault))
    twin.assert_clean()
    assert twin.totals["ze_context"]["created"] > 0
    assert result.brief() == [(*found, line_of(source, fault))], result.stderr


def test_real_amd_libraries_without_a_device():
    program = build("programs/amd_without_a_device.c", "-lhsa-runtime64", "-lamdhip64")
    native = run(program).stdout
    if "0" in native.split():
        pytest.skip("this machine has an AMD GPU")
    result = audit(program)
    assert (result.stdout, result.verdict, result.totals) == (native, "clean", {})
