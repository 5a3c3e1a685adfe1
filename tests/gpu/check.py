"""Checks refaudit on an NVIDIA GPU. It needs nvcc, PyTorch and CuPy, but not pytest.

usage: check.py [NAME...]
"""
import os
import re
import statistics
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import OPENCL, RECORDER, TESTS, audit, build, line_of, run  # noqa: E402

CUDA, FRAMEWORKS = "gpu/leaks.cu", "gpu/frameworks.py"
CORES = ",".join(str(core) for core in sorted(os.sched_getaffinity(0))[-2:])
scratch = Path(tempfile.mkdtemp())
(scratch / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
os.environ.update(OCL_ICD_VENDORS=f"{scratch}/", OCL_ICD_FILENAMES="libnvidia-opencl.so.1")


def cuda_program(*flags):
    run("nvcc", "-g", *flags, TESTS / CUDA, "-o", scratch / "leaks", check=True)
    return scratch / "leaks"


def print_cost(name, *command):
    recording = {"LD_PRELOAD": RECORDER, "REFAUDIT_RUN": f"check:ledger-dir={scratch}"}
    rounds = [[float(run("taskset", "-c", CORES, *command, env=env, check=True).stdout.split()[1])
               for env in ({}, recording)] for _ in range(31)]
    ratios = sorted(audited / native for native, audited in rounds)
    print(f"{name}: native {statistics.median(r[0] for r in rounds):.0f} ns, refaudit {ratios[15]:.3f}× "
          f"(quartiles {ratios[7]:.3f} and {ratios[23]:.3f})")


def check_opencl():
    device = run(build("gpu/device_name.c", OPENCL), check=True).stdout
    assert device.startswith("NVIDIA"), f"the loader chose {device}"
    print("OpenCL device:", device, end="")
    source = "cases/dropped_unmap_events.c"
    result = audit(build(source, OPENCL))
    assert (result.brief(), result.status) == ([("leak", 17335, "cl_event", line_of(source))], 23), result.stderr
    audit(build(source, "-DREPAIRED=1", OPENCL)).assert_clean()
    print_cost("OpenCL enqueue+release", build("bench/loop.c", "-O2", OPENCL), "enqueue", 24, 1, 1, 0.4)


def check_cuda():
    for linking in ("shared", "static"):
        program = cuda_program("-cudart", linking)
        audit(program, "repaired").assert_clean()
        for reset in ([], ["reset"]):
            result = audit(program, "leaky", *reset)
            assert [(f["call"], f["count"], f["bytes"], f["site"]["line"]) for f in result.findings] == [
                ("cudaEventCreate", 5, 0, line_of(CUDA, "events")), ("cudaMalloc", 1, 4096, line_of(CUDA, "memory")),
                ("cudaStreamCreate", 1, 0, line_of(CUDA, "stream"))], result.stderr
    theirs = run("compute-sanitizer", "--leak-check", "full", program, "leaky", "reset").stdout
    print("compute-sanitizer:", re.findall(r"Leaked .*|LEAK SUMMARY.*", theirs))
    print_cost("CUDA event create+destroy", program, "loop")


def check_framework(name):
    command = [sys.executable, TESTS / FRAMEWORKS, name]
    result = audit(*command, 0)
    assert (result.stdout, result.status, result.errors) == (run(*command, 0, check=True).stdout, 0, []), result.stderr
    result = audit(*command, 5000)
    assert [finding[1:] for finding in result.brief()] == [(5000, "CUevent", line_of(FRAMEWORKS, name))], result.stderr


CHECKS = {"opencl": check_opencl, "cuda": check_cuda, "torch": lambda: check_framework("torch"),
          "cupy": lambda: check_framework("cupy")}
failures = 0
for check in sys.argv[1:] or CHECKS:
    try:
        CHECKS[check]()
        print(f"{check}: passed", flush=True)
    except AssertionError:
        failures += 1
        traceback.print_exc()
run("rm", "-r", scratch)
sys.exit(failures)
