"""Times refaudit beside native runs and its peers. Runs are interleaved, and compared by medians."""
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
from support.harness import (LEVEL_ZERO, OPENCL, REFAUDIT, SHARED, SYSTEM_PYTHON, TESTS,  # noqa: E402
                             TOOLCHAINS, build, level_zero_env, recording, run)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=7)
parser.add_argument("--seconds", type=float, default=0.2, help="of each timed run")
parser.add_argument("--only", default="", metavar="PATTERN", help="run the rows that match")
parser.add_argument("--no-peers", action="store_true")
parser.add_argument("--also", action="append", default=[], metavar="VARIABLE=VALUE",
                    help="another column, such as LD_PRELOAD=tool.so or OPENCL_LAYERS=layer.so")
settings = parser.parse_args()
scratch = Path(tempfile.mkdtemp())
RECORDING = recording(scratch)


def loop(operation, depth=24, stacks=1, threads=1, api="opencl"):
    program = build("bench/loop.c", "-O2", *([OPENCL] if api == "opencl" else ["-DLEVEL_ZERO", LEVEL_ZERO]))
    return [program, operation, depth, stacks, threads, settings.seconds]


def clear_scratch():
    for path in scratch.iterdir():
        path.unlink()


def time_once(command, env):
    output = run(*command, env=env, check=True, cwd=scratch).stdout
    clear_scratch()
    return float(re.search(r"^ns (\S+)", output, re.M).group(1))


def columns(is_level_zero, with_peers):
    """Yields a name, the words before the command, and variables."""
    yield "native", [], {}
    yield "refaudit", [], RECORDING
    if settings.no_peers:
        return
    yield "baseline", [], {"LD_PRELOAD": build("bench/baseline.c", "-O2", *SHARED, "-lunwind",
                                               "-Wl,--no-as-needed", OPENCL)}
    for variable in settings.also:
        yield variable, [], dict([variable.split("=", 1)])
    if is_level_zero and (TOOLCHAINS / "level-zero").exists():
        yield "Level Zero's checker", [], {"ZE_ENABLE_VALIDATION_LAYER": 1, "ZEL_ENABLE_BASIC_LEAK_CHECKER": 1}
    for name, words in (("heaptrack", ["heaptrack"]), ("valgrind", ["valgrind", "-q"])):
        if with_peers and shutil.which(name):
            yield name, words, {}


def compare(name, command, with_peers=False, unwinding=False):
    if not re.search(settings.only, name):
        return None
    is_level_zero = "Level Zero" in name
    loader = "current" if (TOOLCHAINS / "level-zero").exists() else "debian"
    base = level_zero_env(loader) if is_level_zero else {}
    runs = {column: (words + command, {**base, **env}) for column, words, env in columns(is_level_zero, with_peers)}
    if unwinding:
        runs.update({op: ([command[0], op, *command[2:]], base) for op in ("unwind", "nothing")})
    times = {column: [] for column in runs}
    for round_number in range(settings.rounds):
        for column in sorted(runs, reverse=bool(round_number % 2)):
            if column not in ("valgrind", "heaptrack") or round_number == 0:
                times[column].append(time_once(*runs[column]))
    median = {column: statistics.median(values) for column, values in times.items()}
    spread = {c: statistics.median(abs(v - median[c]) for v in values) / median[c] for c, values in times.items()}
    cells = [f"native {median['native']:,.0f} ns ±{spread['native']:.0%}"]
    cells += [f"{column} {median[column] / median['native']:.3f}× ±{spread[column]:.0%}"
              for column in runs if column not in ("native", "unwind", "nothing")]
    if unwinding:
        added, bare = (median["refaudit"] - median["native"]) / 2, median["unwind"] - median["nothing"]
        cells.append(f"adds {added:.0f} ns a call, {added / bare:.2f}× a bare unw_backtrace of {bare:.0f} ns")
    print(f"{name}: {'; '.join(cells)}", flush=True)
    return median


def wall_and_memory(command, env=None):
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                               env={k: str(v) for k, v in {**os.environ, **(env or {})}.items()})
    usage = os.wait4(process.pid, 0)[2]
    process.returncode = 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def measure_idle():
    pairs = [(wall_and_memory(["/bin/true"], RECORDING)[0], wall_and_memory(["/bin/true"])[0]) for _ in range(300)]
    added = statistics.median(with_us - without for with_us, without in pairs)
    print(f"no GPU call: adds {added * 1e3:.2f} ms, and {len(os.listdir(scratch))} files")


def measure_scale():
    env = level_zero_env(TEST_DRIVER_LENIENT=1)
    for held in (1_000_000, 10_000_000):
        command = [*loop("create", stacks=10_000, api="ze"), held]
        added = wall_and_memory(command, {**env, **RECORDING})[1] - wall_and_memory(command, env)[1]
        seconds, memory = min(wall_and_memory([REFAUDIT, "report", scratch]) for _ in range(3))
        as_json = wall_and_memory([REFAUDIT, "report", "--format=json", scratch])[0]
        print(f"{held:,} live handles, 10,000 stacks: {added / held:.0f} bytes each; report in {seconds:.2f} s "
              f"and {memory >> 20} MiB; as JSON {as_json:.2f} s", flush=True)
        clear_scratch()
    for seconds in (0.05, 12):
        done = run(*loop("create", api="ze")[:-1], seconds, env={**env, **RECORDING})
        size = sum(path.stat().st_size for path in scratch.iterdir())
        print(f"after {2 * int(done.stdout.split()[-1]):,} balanced calls the ledger has {size >> 10} KiB")
        clear_scratch()


def main():
    for depth, stacks in ((8, 1), (24, 1), (64, 1), (24, 1000)):
        for operation in ("retain", "create"):
            compare(f"{operation}+release, depth {depth}, {stacks} stacks", loop(operation, depth, stacks),
                    with_peers=(depth, stacks) == (24, 1), unwinding=True)
    compare("enqueue+release", loop("enqueue"), with_peers=True)
    by_threads = {n: compare(f"Level Zero create+destroy, {n} threads", loop("create", threads=n, api="ze"))
                  for n in (1, 2, 16)}
    if by_threads[1] and by_threads[2]:
        print("two threads against one: " + "; ".join(
            f"{column} {time / by_threads[2][column]:.2f}×" for column, time in by_threads[1].items()))
    for workload in ("arrays", "enqueue"):
        compare(f"PyOpenCL {workload}",
                [SYSTEM_PYTHON, TESTS / "bench/pyopencl_loop.py", workload, 3 * settings.seconds])
    if re.search(settings.only, "idle"):
        measure_idle()
    if re.search(settings.only, "scale"):
        measure_scale()


try:
    main()
finally:
    shutil.rmtree(scratch)
