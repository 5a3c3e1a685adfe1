"""Measures how often blame is right.

usage: measure_blame.py generated FIRST_SEED COUNT
       measure_blame.py real
"""
import itertools
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import (BUILD, OPENCL, RECORDER, SHARED, SYSTEM_PYTHON, TESTS, audit, build,  # noqa: E402
                             preloaded, run)
from support.holders import write_program  # noqa: E402

REAL_PROGRAMS = {"clblast": ["clblast_test_xdot", "-q"],
                 "pyopencl": [SYSTEM_PYTHON, TESTS / "programs/pyopencl_arrays.py"]}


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


def acquire_sites(trace, handles):
    """Returns, for each of these handles, the sites that created and retained it."""
    sites = {}
    for row in (line.split("\t") for line in trace.read_text().splitlines()[1:]):
        if row[5] in handles and row[3] == "create":
            sites[row[5]] = {row[8]}
        elif row[5] in handles and row[3] == "retain":
            sites[row[5]].add(row[8])
    return list(sites.values())


def judge_swallowed(command, number):
    """Returns None past the last site; else whether the acquire is certain, and whether it is named."""
    shim = build("programs/swallow_releases.c", "-O2", *SHARED, "-Wl,--no-as-needed", OPENCL)
    with tempfile.TemporaryDirectory() as folder:
        done = preloaded(*command, options="trace=trace output=text verbose", cwd=folder,
                         env={"LD_PRELOAD": f"{shim}:{RECORDER}", "SWALLOW": number})
        handles = set(re.findall(r"swallowed (0x\w+)", done.stderr))
        if not handles:
            return None
        candidates = acquire_sites(Path(folder) / "trace", handles)
        text = (Path(folder) / "text").read_text()
    blamed = set(re.findall(r"^leak:.*\n  --> (.*)", text, re.M))
    is_certain = all(len(sites) == 1 for sites in candidates)
    return is_certain, (blamed == set().union(*candidates) if is_certain
                        else all(sites & blamed for sites in candidates)), text


def print_real():
    for name, command in REAL_PROGRAMS.items():
        results = list(itertools.takewhile(bool, (judge_swallowed(command, n) for n in itertools.count())))
        for certain in (True, False):
            named = [right for is_certain, right, _ in results if is_certain == certain]
            print(f"{name}: {sum(named)} of {len(named)} release sites whose handles had "
                  + ("one acquire: it is named" if certain else "several acquires: one of them is named"))
        for number, (is_certain, right, text) in enumerate(results):
            if not is_certain or not right:
                (BUILD / f"blame-{name}-{number}.txt").write_text(text)
    print(f"The reports that need reading are in {BUILD}")


if __name__ == "__main__":
    if sys.argv[1] == "real":
        print_real()
    else:
        print_generated(int(sys.argv[2]), int(sys.argv[3]))
