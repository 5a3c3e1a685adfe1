"""Measures how costs grow: the memory of `inject` with its stacks, a run's time with its modules, and the time
to start a child with the open descriptors. `heap` gives the time of the search through a GiB of such blocks.

usage: measure_scale.py stacks COUNT...
       measure_scale.py modules COUNT...
       measure_scale.py descriptors COUNT...
       measure_scale.py heap BLOCK_SIZE...

Each figure is followed by its ratio to the size before. A linear cost has the ratio of the sizes.
"""
import itertools
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import OPENCL, REFAUDIT, build, run  # noqa: E402
from support.scale import cost_of, many_modules_program, many_stacks_program, write_modules  # noqa: E402

SECONDS_FOR_REPEATS = 0.5


def growth(now, before):
    return f"(x{now / before:.1f})" if before and before > 0 else ""


def measure_stacks(counts):
    before = None
    for count in counts:
        cost = cost_of(REFAUDIT, "inject", "--jobs=2", "--", many_stacks_program(), count)
        assert cost.status == 23
        print(f"{count:6} stacks: {cost.peak_mb:7.1f} MB {growth(cost.peak_mb, before):8} in {cost.seconds:.1f} s",
              flush=True)
        before = cost.peak_mb


def best_seconds(*command, cwd):
    """A short command is repeated, since the rest of the machine can only make it slower."""
    costs, began = [], time.monotonic()
    while not costs or time.monotonic() - began < SECONDS_FOR_REPEATS:
        costs.append(cost_of(*command, cwd=cwd))
    assert not any(cost.status for cost in costs), command
    return min(cost.seconds for cost in costs)


def measure_modules_in(folder, counts, is_at_once, is_relative):
    before = None
    for count in counts:
        command = [many_modules_program(), "." if is_relative else folder, count, count if is_at_once else 1]
        native = best_seconds(*command, cwd=folder)
        audited = best_seconds(REFAUDIT, "run", "--", *command, cwd=folder)
        print(f"{count:8}: native {native:7.3f} s, refaudit {audited:7.3f} s, {audited / native:4.1f} times native, "
              f"adds {audited - native:7.3f} s {growth(audited - native, before)}", flush=True)
        before = audited - native


def measure_modules(counts):
    for has_build_id in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            write_modules(Path(folder), max(counts), has_build_id)
            for is_at_once, is_relative in itertools.product((False, True), repeat=2):
                print(f"{'all at once' if is_at_once else 'one at a time'}, "
                      f"{'relative' if is_relative else 'absolute'} paths, {'a' if has_build_id else 'no'} build-id")
                measure_modules_in(folder, counts, is_at_once, is_relative)


def measure_descriptors(counts):
    program = build("programs/spawns_often.c", "-O2")
    for count in counts:
        native, audited = (min(int(run(*words, program, count, check=True).stdout) for _ in range(3))
                           for words in ([], [REFAUDIT, "run", "--"]))
        print(f"{count:7} descriptors: native {native} us, refaudit {audited} us, adds {audited - native} us")


def measure_heap(sizes):
    program = build("programs/large_heap.c", "-O2", OPENCL)
    for size in sizes:
        without, searching = (min(cost_of(REFAUDIT, "run", f"--scan-seconds={seconds}", "--", program, size).seconds
                                  for _ in range(3)) for seconds in (0, 10))
        print(f"blocks of {size} bytes: {without:.2f} s, and the search adds {searching - without:.2f} s")


if __name__ == "__main__":
    measures = {"stacks": measure_stacks, "modules": measure_modules, "descriptors": measure_descriptors,
                "heap": measure_heap}
    if len(sys.argv) < 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    measures[sys.argv[1]]([int(count) for count in sys.argv[2:]])
