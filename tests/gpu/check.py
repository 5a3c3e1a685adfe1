"""Checks refaudit on an NVIDIA GPU. It needs nvcc and the frameworks, but not pytest.

usage: check.py [NAME...]
"""
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import nvidia, vulkan  # noqa: E402
from support.error_paths import check_pair  # noqa: E402
from support.harness import OPENCL, SHARED, TESTS, audit, build, line_of, recording, run  # noqa: E402
from support.turns import ratios, time_in_turns, with_spread  # noqa: E402

CUDA, LIBRARIES, FRAMEWORKS = "gpu/leaks.cu", "gpu/libraries.cu", "gpu/frameworks.py"
CORES = ",".join(str(core) for core in sorted(os.sched_getaffinity(0))[-2:])
LIBRARY_RUNS = ["none", *re.findall(r"<- (\w+)", (TESTS / LIBRARIES).read_text())]
scratch = Path(tempfile.mkdtemp())
RECORDING = recording(scratch)
(scratch / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
os.environ.update(OCL_ICD_VENDORS=f"{scratch}/", OCL_ICD_FILENAMES="libnvidia-opencl.so.1")


def cuda_program(*flags):
    run("nvcc", "-g", *flags, TESTS / CUDA, "-o", scratch / "leaks", check=True)
    return scratch / "leaks"


def print_cost(name, command, cores, **others):
    runs = {"native": {}, "refaudit": RECORDING, **others}
    runs |= {path: recording(scratch, path) for path in os.environ.get("ALSO", "").split()}
    times = time_in_turns({column: (command, env) for column, env in runs.items()}, 5, 40, cores)
    print(f"{name}: native {statistics.median(times['native']):.0f} ns", *(
        f"{column} {with_spread(ratios(times, column), 3)}" for column in runs if column != "native"), sep="; ")


def check_opencl():
    device = run(build("gpu/device_name.c", OPENCL), check=True).stdout
    assert device.startswith("NVIDIA"), f"the loader chose {device}"
    print("OpenCL device:", device, end="")
    source = "cases/dropped_unmap_events.c"
    result = audit(build(source, OPENCL))
    assert (result.brief(), result.status) == ([("leak", 17335, "cl_event", line_of(source))], 23), result.stderr
    audit(build(source, "-DREPAIRED=1", OPENCL)).assert_clean()
    for source in ("cases/through_dispatch_table.c", "cases/freed_while_mapped.c"):
        result = audit(build(source, OPENCL))
        assert [f["site"]["line"] for f in result.findings] == [line_of(source)], result.stderr
        audit(build(source, "-DREPAIRED=1", OPENCL)).assert_clean()


def check_speed():
    """ALSO may name other builds of the recorder."""
    print_cost("OpenCL enqueue+release", [build("bench/loop.c", "-O2", OPENCL), "enqueue", 24, 1, 1, -0.02], CORES,
               forwarder={"LD_PRELOAD": build("bench/forwarder.c", "-O2", *SHARED)},
               floor={"LD_PRELOAD": build("bench/forwarder.c", "-O2", "-DFLOOR", *SHARED)})
    print_cost("CUDA event create+destroy", [cuda_program("-cudart", "static"), "loop"], CORES.split(",")[-1])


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


def check_objects():
    source = "gpu/objects.cu"
    expected = sorted(line_of(source, call) for call in re.findall(r"<- (\w+)", (TESTS / source).read_text()))
    for linking in ("shared", "static"):
        program = scratch / "objects"
        run("nvcc", "-g", "-cudart", linking, f"-I{TESTS}/include", TESTS / source, "-lcuda", "-o", program, check=True)
        twin, result = audit(program, "repaired"), audit(program, "leaky", options=["--verbose"])
        twin.assert_clean()
        assert twin.report["notes"] == [], twin.stderr
        assert sorted(f["site"]["line"] for f in result.errors) == expected, result.brief()
    print(*(f"{f['type']} from {f['call']}: {f['help']}" for f in result.errors), sep="\n")


def check_vulkan():
    """It needs Vulkan's headers and loader. A driver may well crash on a stale handle."""
    for flags in (["-lvulkan"], ["-DLOOKED_UP"]):
        program = build(vulkan.SOURCE, *flags)
        faults = [["memory"]] if "-DLOOKED_UP" in flags else [[fault] for fault in vulkan.FAULTS]
        in_parallel(lambda fault: vulkan.check_pair(program, fault).stderr.splitlines()[-1], faults)


def check_inject():
    for name in ("early_return.c", "double_release.c", "throwing_constructor.cpp"):
        source, programs = f"error_paths/{name}", [scratch / "faulty", scratch / "repaired"]
        for is_repaired, program in enumerate(programs):
            run("nvcc", "-g", "-x", "cu", f"-DREPAIRED={is_repaired}", f"-I{TESTS}/include", TESTS / source, "-o",
                program, check=True)
        check_pair(source, *programs)


def in_parallel(check, cases):
    def attempt(case):
        try:
            return f"{case}: {check(*case)}", False
        except AssertionError as error:
            return f"{case}: FAILED {str(error)[-3000:]}", True
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(attempt, cases))
    print("\n".join(text for text, _ in results))
    assert not any(has_failed for _, has_failed in results)


def audit_strictly(*command):
    """With KEEP set to a folder, the ledgers stay there."""
    name = "-".join(Path(str(word)).stem for word in command[1:])
    kept = ["--ledger-dir", Path(os.environ["KEEP"], name)] if "KEEP" in os.environ else []
    # These make cuDNN lose a module, which only a stock rule covers.
    strict = [] if name in ("frameworks-jax_solvers", *LIBRARY_RUNS) else ["--no-stock-suppressions"]
    return audit(*command, options=[*strict, *kept], env={
        "NCCL_SOCKET_IFNAME": "lo", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"})


def check_libraries():
    program = scratch / "libraries"
    run("nvcc", "-g", TESTS / LIBRARIES, "-o", program, check=True,
        *(f"-l{name}" for name in "cublas cublasLt cufft curand cusolver cusparse cudnn nccl".split()))

    def check(forgotten):
        result = audit_strictly(program, forgotten)
        expected = [] if forgotten == "none" else [("leak", 1, forgotten, line_of(LIBRARIES, forgotten))]
        assert (result.brief(), result.status) == (expected, 23 * len(expected)), result.stderr
        return [finding["pins"] for finding in result.findings]
    in_parallel(check, [[name] for name in LIBRARY_RUNS])


def check_descriptors():
    nvidia.assert_descriptors_are_checked("-L/usr/local/cuda/lib64", "-lcudnn", "-lcusparse", "-lcublasLt")


def check_communicators():
    """A shrink and a grow need a second GPU."""
    cases = [*(("communicator_is_checked", case, blocks) for case in ("split", "grouped") for blocks in (1, 0)),
             *(("lost_output_is_only_noted", case) for case in ("reused", "unmapped")),
             *(("registration_is_checked", case) for case in nvidia.REGISTRATIONS)]
    in_parallel(lambda name, *how: getattr(nvidia, f"assert_{name}")("-lnccl", *how) or "as expected", cases)


SCRIPTS = ("training jax_gradient solvers compiled all_reduce numba_kernel generation cupy_arrays cupy_libraries "
           "cupy_graph torch_graph torch_attention torch_expandable jax_solvers numba_streams "
           "torch_convolutions torch_many_shapes torch_sparse torch_split").split()


def check_frameworks():
    def check(name):
        command = [sys.executable, TESTS / FRAMEWORKS, name]
        native = run(*command, check=True, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
        result = audit_strictly(*command)
        assert (result.stdout, result.status, result.findings) == (native.stdout, 0, []), result.stderr
        return result.stderr.splitlines()[-1], result.report["notes"], f"{len(json.dumps(result.report))} bytes of JSON"
    in_parallel(check, [[name] for name in SCRIPTS])


def check_twins():
    types = {"event": "CUevent", "cublas": "cublasHandle", "cufft": "cufftHandle", "cupy": "CUevent",
             "cudnn": "cudnnDescriptor", "cusparse": "cusparseDescriptor", "cublaslt": "cublasLtDescriptor"}

    def check(name, *faults):
        result = audit_strictly(sys.executable, TESTS / FRAMEWORKS, name, *faults)
        expected = [("leak", 1, types[f], line_of(FRAMEWORKS, f)) for f in faults]
        assert sorted(result.brief()) == sorted(expected), result.stderr
        return "found"
    more = {"training": ["cublas", "cudnn", "cublaslt"], "solvers": ["cublas", "cufft", "cusparse"],
            "cupy_arrays": ["cupy"]}
    in_parallel(check, [[name, "event", *more.get(name, [])] for name in SCRIPTS[:8]])


MEMORY = "gpu/memory.py"


def check_running_out():
    """These fill the device, so they run one at a time."""
    run("nvcc", "-g", TESTS / "gpu/runs_out.cu", "-o", scratch / "runs_out", check=True)
    cases = [([scratch / "runs_out"], line_of("gpu/runs_out.cu"), 0),
             *(([sys.executable, TESTS / MEMORY, name], line_of(MEMORY, name), 1)
               for name in ("serves", "cupy_serves"))]
    for command, line, status in cases:
        result = audit_strictly(*command)
        print(result.stderr[result.stderr.find("exhaustion:"):])
        [finding] = result.findings
        lead = finding["largest"][0]
        assert (finding["kind"], lead["site"]["line"], lead["growing"], result.status) == (
            "exhaustion", line, True, status)
        audit_strictly(*command, "repaired").assert_clean()
    result = audit_strictly(sys.executable, TESTS / MEMORY, "backs_off")
    result.assert_clean()
    assert "and the program went on" in result.stderr
    result = audit(sys.executable, TESTS / MEMORY, "jax_pool")
    assert "in JAX's pool of" in result.stderr, result.stderr


def check_growth():
    def check(name):
        command = [sys.executable, TESTS / MEMORY, name]
        audit_strictly(*command, "repaired").assert_clean()
        if name == "loads_once":
            return "clean"
        result = audit_strictly(*command)
        found = {(kind, line) for kind, _, _, line in result.brief()}
        assert found == {("hoard", line_of(MEMORY, name))}, result.stderr
        return result.stderr
    in_parallel(check, [["keeps_graphs"], ["keeps_losses"], ["cupy_keeps"], ["loads_once"]])


def check_holders():
    result = audit(sys.executable, TESTS / MEMORY, "holders")
    print(result.stderr)
    for mark, path in (("global tensors", "kept_tensors[]"), ("local tensors", "results[] in holders()"),
                       ("arrays", "kept_arrays[]")):
        named = {finding["holder"]["paths"][0]["path"] for finding in result.report["findings"]
                 if (finding.get("site") or {}).get("line") == line_of(MEMORY, mark)
                 and (finding.get("holder") or {}).get("paths")}
        assert named == {path}, (mark, named)


def check_checkpoints():
    def check(configuration):
        result = audit(sys.executable, TESTS / MEMORY, "checkpoints", env={"PYTORCH_ALLOC_CONF": configuration})
        assert result.stdout.endswith("differ by at most 0\n") and not result.findings, result.stdout + result.stderr
        return result.stdout
    in_parallel(check, [["backend:native"], ["expandable_segments:True"]])


def check_correct_scripts():
    source = TESTS / "gpu/correct_scripts.py"

    def check(name):
        result = audit(sys.executable, source, name, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
        # Results that are gathered for one use at the end cannot be told from a hoard.
        expected = ["hoard"] * 2 if name == "collect_predictions" else []
        assert (result.status, [finding["kind"] for finding in result.findings]) == (0, expected), result.stderr
        return result.stderr.splitlines()[-1]
    names = re.findall(r"\w+", re.search(r"SCRIPTS = (.*?)\n\n", source.read_text(), re.S)[1])
    in_parallel(check, [[name] for name in names if name != "split"])


def time_training(model):
    ways = {"native": ({}, []), "refaudit": (RECORDING, []), "PyTorch's history": ({}, ["history"])}
    ways |= {path: (recording(scratch, path), []) for path in os.environ.get("ALSO", "").split()}
    processes = {name: subprocess.Popen(["taskset", "-c", CORES, sys.executable, TESTS / MEMORY, model, *words],
                                        env=os.environ | env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
                 for name, (env, words) in ways.items()}
    times = {name: [] for name in ways}
    for steps in [30] + [5] * 60:
        for name, process in processes.items():
            print(steps, file=process.stdin, flush=True)
            times[name].append(float(process.stdout.readline()))
    for process in processes.values():
        process.communicate()
    print(f"a step of {model} takes {statistics.median(times['native']) / 1e6:.1f} ms natively",
          *(f"{name} {with_spread(ratios(times, name), 3)}" for name in list(ways)[1:]), sep="; ")


def check_training_speed():
    time_training("transformer")


def check_convolution_speed():
    time_training("convolutions")


def time_exit(script, seconds):
    code = f"import runpy, time; runpy.run_path({str(TESTS / FRAMEWORKS)!r}); print(time.time())"
    output = run(sys.executable, "-c", code, *script, check=True,
                 env={**RECORDING, "REFAUDIT_OPTIONS": f"scan-seconds={seconds}"}).stdout
    return time.time() - float(output.split()[-1])


def check_exit():
    for script in (["training"], ["solvers"], ["training", "event"]):
        without, scanning = zip(*((time_exit(script, 0), time_exit(script, 10)) for _ in range(2)))
        print(f"exit of {script}: {statistics.median(without):.2f} s, "
              f"with the search {statistics.median(scanning):.2f} s")


CHECKS = {name.removeprefix("check_"): check for name, check in globals().items() if name.startswith("check_")}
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
