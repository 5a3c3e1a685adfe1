"""Measures how often a finding's first path names the true owner, in generated programs or in real projects.

usage: measure_paths.py FIRST_SEED COUNT [--keep DIR]
       measure_paths.py real
"""
import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from bench.paths.truths import PROJECTS, STALE_NAMES  # noqa: E402
from support.harness import OPENCL, TESTS, audit, build, line_of, run  # noqa: E402
from support.nested_owners import Program  # noqa: E402
from support.path_scores import RIGHT, WRONG_OWNER, Truth, first_path, score  # noqa: E402

ON_POCL = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}
NO_FINDING = "no finding"


@dataclass
class Outcome:
    label: str
    truth: Truth
    verdict: str
    actual: str


def judge(label, findings, line, type_name, truth, others, own_types=()):
    """A fault's finding is the one that has its line in its stack."""
    for finding in findings:
        if finding["type"] == type_name and any(
                frame["line"] == line and frame["file"].endswith((".c", ".cpp")) for frame in finding["stack"]):
            path = first_path(finding)
            actual = f"{path['path']}{' (cycle)' * path['cycle']}" if path else "no path"
            return Outcome(label, truth, score(path, truth, others, own_types), actual)
    return Outcome(label, truth, NO_FINDING, NO_FINDING)


def judge_generated(seed, folder):
    program = Program(seed)
    source = folder / f"seed{seed}.{'c' if program.is_c else 'cpp'}"
    source.write_text(program.source)
    with tempfile.TemporaryDirectory() as scratch:
        run(program.compiler, "-g", program.level, *([] if program.is_c else ["-std=c++17"]), f"-I{TESTS}/include",
            source, "-o", "program", OPENCL, cwd=scratch, check=True)
        findings = audit("./program", cwd=scratch, env=ON_POCL).findings
    return [judge(f"{source.name}:{fault.line} {program.compiler} {program.level} ({' '.join(fault.traits)})", findings,
                  fault.line, "cl_mem", fault.truth, program.names, program.types) for fault in program.faults]


def judge_project(project, compiler, level):
    source, faults = f"bench/paths/{project}.cpp", PROJECTS[project]
    findings = audit(build(source, level, "-std=c++17", OPENCL, compiler=compiler), env=ON_POCL).findings
    others = {*STALE_NAMES, *(name for _, truth in faults.values() for name in (*truth.members, *truth.ring))}
    return [judge(f"{project} {compiler} {level} ({mark})", findings, line_of(source, mark), type_name, truth, others)
            for mark, (type_name, truth) in faults.items()]


def in_parallel(function, jobs):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [outcome for outcomes in pool.map(lambda job: function(*job), jobs) for outcome in outcomes]


def print_misses(outcomes):
    for outcome in outcomes:
        if outcome.verdict != RIGHT:
            print(f"{outcome.verdict}: {outcome.label}\n  expected: {outcome.truth}\n  actual:   {outcome.actual}")


def print_shares(title, outcomes):
    right, wrong, unseen = (sum(outcome.verdict == verdict for outcome in outcomes)
                            for verdict in (RIGHT, WRONG_OWNER, NO_FINDING))
    print(f"{title}, {len(outcomes)} faults: first path right in {right} ({right / len(outcomes):.1%}), "
          f"wrong owner in {wrong} ({wrong / len(outcomes):.1%}), no finding for {unseen}")


def print_generated(first, count, keep):
    with tempfile.TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        outcomes = in_parallel(judge_generated, [(seed, folder) for seed in range(first, first + count)])
    print_misses(outcomes)
    print_shares(f"{count} programs", outcomes)


def print_real():
    outcomes = in_parallel(judge_project, [(project, compiler, level) for project in PROJECTS
                                           for compiler in ("g++", "clang++") for level in ("-O0", "-O2")])
    print_misses(outcomes)
    for project in PROJECTS:
        print_shares(project, [outcome for outcome in outcomes if outcome.label.split()[0] == project])
    print_shares("all projects", outcomes)


def main():
    if sys.argv[1:] == ["real"]:
        return print_real()
    parser = argparse.ArgumentParser(usage=__doc__.split("usage: ")[1])
    parser.add_argument("first", type=int, metavar="FIRST_SEED")
    parser.add_argument("count", type=int, metavar="COUNT")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the sources to this folder")
    options = parser.parse_args()
    if options.count < 1:
        parser.error("COUNT must be 1 or more")
    print_generated(options.first, options.count, options.keep)


if __name__ == "__main__":
    main()
