"""Checks refaudit on an NVIDIA GPU. It needs nvcc, PyTorch and CuPy, but not pytest.

usage: check.py [NAME...]
"""
import os
import re
import statistics
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import OPENCL, TESTS, audit, build, line_of, recording, run  # noqa: E402

CUDA, FRAMEWORKS = "gpu/leaks.cu", "gpu/frameworks.py"
CORES = ",".join(str(core) for core in sorted(os.sched_getaffinity(0))[-2:])
scratch = Path(tempfile.mkdtemp())
RECORDING = recording(scratch)
(scratch / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
os.environ.update(OCL_ICD_VENDORS=f"{scratch}/", OCL_ICD_FILENAMES="libnvidia-opencl.so.1")


def cuda_program(*flags):
    run("nvcc", "-g", *flags, TESTS / CUDA, "-o", scratch / "leaks", check=True)
    return scratch / "leaks"


def time_in_runs(*command):
    return [[float(run("taskset", "-c", CORES, *command, env=env, check=True).stdout.split()[1])
             for env in ({}, RECORDING)] for _ in range(31)]


def time_batch(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def time_in_turns(*command):
    """The machine's speed can halve between runs, so both processes take turns on one core."""
    pairs = []
    for _ in range(9):
        processes = [subprocess.Popen(["taskset", "-c", CORES.split(",")[-1], *command], env={**os.environ, **env},
                                      text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                     for env in ({}, RECORDING)]
        pairs += [[time_batch(process) for process in processes] for _ in range(105)][5:]
        for process in processes:
            process.communicate()
    return pairs


def print_cost(name, pairs):
    low, median, high = statistics.quantiles(audited / native for native, audited in pairs)
    print(f"{name}: native {statistics.median(pair[0] for pair in pairs):.0f} ns, refaudit {median:.3f}× "
          f"(quartiles {low:.3f} and {high:.3f})")


def check_opencl():
    device = run(build("gpu/device_name.c", OPENCL), check=True).stdout
    assert device.startswith("NVIDIA"), f"the loader chose {device}"
    print("OpenCL device:", device, end="")
    source = "cases/dropped_unmap_events.c"
    result = audit(build(source, OPENCL))
    assert (result.brief(), result.status) == ([("leak", 17335, "cl_event", line_of(source))], 23), result.stderr
    audit(build(source, "-DREPAIRED=1", OPENCL)).assert_clean()
    print_cost("OpenCL enqueue+release", time_in_runs(build("bench/loop.c", "-O2", OPENCL), "enqueue", 24, 1, 1, 0.4))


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
    print_cost("CUDA event create+destroy", time_in_turns(program, "loop"))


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
