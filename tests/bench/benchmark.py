"""Times refaudit beside native runs and its peers. Each figure is a median, with its quartiles."""
import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import (LAVAPIPE, LEVEL_ZERO, OPENCL, REFAUDIT, SHARED, SYSTEM_PYTHON,  # noqa: E402
                             TESTS, TOOLCHAINS, VULKAN, build, level_zero_env, recording, run)
from support.turns import added, ratios, time_in_turns, with_spread  # noqa: E402

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=5, help="sets of processes")
parser.add_argument("--turns", type=int, default=15, help="of each process")
parser.add_argument("--seconds", type=float, default=0.01, help="of each turn")
parser.add_argument("--only", default="", metavar="PATTERN", help="run the rows that match")
parser.add_argument("--no-peers", action="store_true")
parser.add_argument("--also", action="append", default=[], metavar="VARIABLE=VALUE",
                    help="another column, such as LD_PRELOAD=tool.so or OPENCL_LAYERS=layer.so")
settings = parser.parse_args()
scratch = Path(tempfile.mkdtemp())
RECORDING = recording(scratch)
OBJECT_TRACKING_ONLY = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "VK_LAYER_DISABLES": ":".join(
    f"VK_VALIDATION_FEATURE_DISABLE_{part}_EXT"
    for part in ("THREAD_SAFETY", "API_PARAMETERS", "CORE_CHECKS", "SHADERS", "UNIQUE_HANDLES"))}


def loop(operation, depth=24, stacks=1, threads=1, api="opencl"):
    flags = {"opencl": [OPENCL], "ze": ["-DLEVEL_ZERO", LEVEL_ZERO], "vulkan": ["-DVULKAN", VULKAN]}.get(api) or [
        build("drivers/idle_opencl.c", "-O2", "-ftls-model=initial-exec", *SHARED)]
    return [build("bench/loop.c", "-O2", *flags), operation, depth, stacks, threads, -settings.seconds]


def clear_scratch():
    for path in scratch.iterdir():
        path.unlink()


def columns(row):
    yield "native", {}
    yield "refaudit", RECORDING
    for variable in settings.also:
        yield variable, {**RECORDING, "LD_PRELOAD": None, **dict([variable.split("=", 1)])}
    if settings.no_peers:
        return
    if "Vulkan" in row:
        yield "the validation layer's object tracking", OBJECT_TRACKING_ONLY
        return
    for name, flags in (("forwarder", []), ("floor", ["-DFLOOR"])):
        yield name, {"LD_PRELOAD": build("bench/forwarder.c", "-O2", *flags, *SHARED, "-Wl,--no-as-needed", OPENCL)}
    yield "baseline", {"LD_PRELOAD": build("bench/baseline.c", "-O2", *SHARED, "-lunwind", "-Wl,--no-as-needed",
                                           OPENCL)}
    if "Level Zero" in row and (TOOLCHAINS / "level-zero").exists():
        yield "Level Zero's checker", {"ZE_ENABLE_VALIDATION_LAYER": 1, "ZEL_ENABLE_BASIC_LEAK_CHECKER": 1}


def time_under(tool, command):
    output = run(*tool, *command[:-1], 0.5, check=True, cwd=scratch).stdout
    return float(re.search(r"^ns (\S+)", output, re.M).group(1))


def compare(name, command, env=(), cores=None, with_tools=False, unwinding=False, calls=2):
    if not re.search(settings.only, name):
        return None
    is_level_zero = "Level Zero" in name
    loader = "current" if (TOOLCHAINS / "level-zero").exists() else "debian"
    base = level_zero_env(loader) if is_level_zero else dict(env)
    compared = {column: (command, {**base, **more}) for column, more in columns(name)}
    floors = {op: ([command[0], op, *command[2:]], base) for op in ("unwind", "nothing") if unwinding}
    times = time_in_turns(compared | floors, settings.rounds, settings.turns, cores)
    native = statistics.median(times["native"])
    cells = [f"native {native:,.0f} ns"]
    cells += [f"{column} {with_spread(ratios(times, column), 3)}" for column in compared if column != "native"]
    cells.append(f"adds {with_spread([time / calls for time in added(times, 'refaudit')], 0)} ns a call")
    if unwinding:
        bare = added(times, "unwind", "nothing")
        shares = [time / 2 / whole for time, whole in zip(added(times, "refaudit"), bare)]
        cells.append(f"{with_spread(shares)} of a bare unw_backtrace of {statistics.median(bare):.0f} ns")
    cells += [f"{tool[0]} {time_under(tool, command) / native:.1f}" for tool in (["heaptrack"], ["valgrind", "-q"])
              if with_tools and not settings.no_peers and shutil.which(tool[0])]
    print(f"{name}: {'; '.join(cells)}", flush=True)
    clear_scratch()
    return times


def measure_threads():
    """Each thread has a core, so the time of one's own pair of calls is the whole's times their number."""
    counts = sorted({1, 2, min(16, len(os.sched_getaffinity(0)))})
    for operation in ("marker", "create"):
        runs = {f"{column} {n}": (loop(operation, threads=n, api="idle"), env)
                for n in counts for column, env in columns("threads") if column == "native" or "REFAUDIT_RUN" in env}
        times = time_in_turns(runs, settings.rounds, settings.turns)
        native = {n: [time * n for time in times[f"native {n}"]] for n in counts}
        print(f"{operation}+release on one context and queue, native: " + "; ".join(
            f"{n} threads take {with_spread(ratios(native, n, 1))} of one" for n in counts))
        for column in dict.fromkeys(name.rpartition(" ")[0] for name in runs if not name.startswith("native")):
            costs = {n: [time * n / 2 for time in added(times, f"{column} {n}", f"native {n}")] for n in counts}
            print(f"{operation}+release on one context and queue, {column}: " + "; ".join(
                f"{n} threads add {with_spread(costs[n], 0)} ns a call, {with_spread(ratios(costs, n, 1))} of one"
                for n in counts), flush=True)
        # Cores may be halves of one, or slow each other in other ways. These processes share nothing.
        others = [subprocess.Popen([str(word) for word in (*loop(operation, api="idle")[:-1], 1000)],
                                   env={**os.environ, **RECORDING}) for _ in range(counts[-1] - 1)]
        beside = time_in_turns({column: runs[f"{column} 1"] for column in ("native", "refaudit")}, settings.rounds,
                               settings.turns)
        for process in others:
            process.kill()
            process.wait()
        print(f"one thread beside {len(others)} other processes adds "
              f"{with_spread([time / 2 for time in added(beside, 'refaudit')], 0)} ns a call", flush=True)
        clear_scratch()


def measure_injection():
    program = build("bench/many_creates.c", OPENCL)

    def natively(jobs):
        return wall_and_memory(["sh", "-c", f"seq 100 | xargs -n 1 -P {jobs} {program}"])[0]
    for jobs in (1, 2):
        alone, together = natively(1), natively(jobs)
        whole = wall_and_memory([REFAUDIT, "inject", f"--jobs={jobs}", "--output=/dev/null", program])[0]
        alone, together = alone + natively(1), together + natively(jobs)
        print(f"inject, 200 stacks, {jobs} jobs: {whole:.1f} s; {whole * jobs / alone:.2f} of 200 native runs divided "
              f"by the jobs, {whole / together:.2f} of as many at a time", flush=True)


def wall_and_memory(command, env=None):
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                               env={k: str(v) for k, v in {**os.environ, **(env or {})}.items()})
    usage = os.wait4(process.pid, 0)[2]
    process.returncode = 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def measure_idle():
    pairs = [(wall_and_memory(["/bin/true"], RECORDING)[0], wall_and_memory(["/bin/true"])[0]) for _ in range(300)]
    more = statistics.median(with_us - without for with_us, without in pairs)
    print(f"no GPU call: adds {more * 1e3:.2f} ms, and {len(os.listdir(scratch))} files")


def measure_scale():
    env = level_zero_env(TEST_DRIVER_LENIENT=1)
    for held in (1_000_000, 10_000_000):
        command = [*loop("create", stacks=10_000, api="ze")[:-1], 1, held]
        native = wall_and_memory(command, env)[1]
        recorded = wall_and_memory(command, {**env, **RECORDING, "REFAUDIT_OPTIONS": "scan-seconds=0"})[1] - native
        clear_scratch()
        searched = wall_and_memory(command, {**env, **RECORDING})[1] - native
        seconds, memory = min(wall_and_memory([REFAUDIT, "report", scratch]) for _ in range(3))
        as_json = wall_and_memory([REFAUDIT, "report", "--format=json", scratch])[0]
        print(f"{held:,} live handles, 10,000 stacks: {recorded / held:.0f} bytes each, {searched / held:.0f} during "
              f"the search at exit; report in {seconds:.2f} s and {memory >> 20} MiB; as JSON {as_json:.2f} s",
              flush=True)
        clear_scratch()
    for seconds in (0.05, 8):
        done = run(*loop("create", api="ze")[:-1], seconds, env={**env, **RECORDING})
        size = sum(path.stat().st_size for path in scratch.iterdir())
        print(f"after {2 * int(done.stdout.split()[-1]):,} balanced calls the ledger has {size >> 10} KiB")
        clear_scratch()


def main():
    one_core = str(max(os.sched_getaffinity(0)))
    for depth, stacks in ((8, 1), (24, 1), (64, 1), (24, 1000)):
        for operation in ("retain", "create"):
            compare(f"{operation}+release, depth {depth}, {stacks} stacks", loop(operation, depth, stacks),
                    cores=one_core, with_tools=(depth, stacks) == (24, 1), unwinding=True)
    compare("marker+release on the basic device", loop("marker"), {"POCL_DEVICES": "basic"}, one_core)
    compare("enqueue+release", loop("enqueue"), with_tools=True)
    if re.search(settings.only, "Level Zero create+destroy"):
        compare("Level Zero create+destroy", loop("create", api="ze"), cores=one_core)
    for name, operation, cores in (("Vulkan submit+wait", "submit", None),
                                   ("Vulkan submit+wait on one core", "submit", one_core),
                                   ("Vulkan fence create+destroy", "create", one_core)):
        if re.search(settings.only, name):
            compare(name, loop(operation, api="vulkan"), {"VK_ICD_FILENAMES": LAVAPIPE}, cores,
                    calls=4 if operation == "submit" else 2)
    for workload, env, cores in (("arrays", {}, None), ("enqueue", {}, None),
                                 ("enqueue", {"POCL_DEVICES": "basic"}, one_core)):
        compare(f"PyOpenCL {workload}{' on the basic device' * bool(env)}",
                [SYSTEM_PYTHON, TESTS / "bench/pyopencl_loop.py", workload, 2 * settings.seconds], env, cores)
    for name, measure in (("threads", measure_threads), ("idle", measure_idle), ("scale", measure_scale),
                          ("inject", measure_injection)):
        if re.search(settings.only, name):
            measure()


try:
    main()
finally:
    shutil.rmtree(scratch)
