"""Measures how often blame is right on generated programs. blame/measure.py has real ones.

usage: measure_blame.py FIRST_SEED COUNT
"""
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import OPENCL, audit, run  # noqa: E402
from support.holders import write_program  # noqa: E402


def own_lines(stack):
    """A wrapper or helper has one line for everybody, so its caller's line counts with it."""
    frames = stack["stack"]
    return {frame["line"] for frame in frames[:2 if frames[0]["function"] in ("hold", "Ref::Ref") else 1]}


def judge_generated(seed):
    """Returns whether the first suspect is right, whether any is, and how many are shown."""
    source, line = write_program(seed)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "holders.cpp").write_text(source)
        run("g++", "-g", "-pthread", "holders.cpp", OPENCL, cwd=folder, check=True)
        findings = audit("./a.out", cwd=folder).findings
    shown = [own_lines(stack) for finding in findings
             for stack in [finding, *(r for r in finding["related"] if r["relation"] == "suspect")]]
    return line in shown[0], any(line in lines for lines in shown), len({min(s) * max(s) for s in shown})


def measure_generated(seeds):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(judge_generated, seeds))


def print_generated(first, count):
    seeds = range(first, first + count)
    results = measure_generated(seeds)
    first_right, shown, suspects = (sum(column) for column in zip(*results))
    print(f"{count} programs: first suspect right in {first_right}, true line shown in {shown}, "
          f"{suspects / count:.2f} lines shown on average")
    print("first suspect wrong:", [(s, r[1]) for s, r in zip(seeds, results) if not r[0]])


if __name__ == "__main__":
    print_generated(int(sys.argv[1]), int(sys.argv[2]))
