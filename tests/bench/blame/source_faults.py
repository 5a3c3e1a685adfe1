"""Measures blame on mistakes that are written into the source of programs.

Each part has its programs in the folder of its name. `source` is for tuning. `source-held-out` is for one run
after the tuning is over; its programs and its wrong cases are not to be studied.

A program makes a mistake where `fault("branch_evict")` is true, which the variable SOURCE_FAULT decides. The
first word of the name is the kind. A comment `<- branch_evict` marks the line of each acquire whose reference
is then never given back. Where a wrapper or a shared helper makes the call, the mark is on the line that uses
it, so a suspect is right if its stack passes through a marked line.
"""
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from programs import HERE, WORK, compiled
from support.harness import OPENCL, refaudit_json, run

PARTS = ("source", "source-held-out")
COMMON = HERE / "source" / "common.h"
LEVELS = ("-O0", "-O2")
ENV = {"XDG_CACHE_HOME": WORK / "cache", "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "OCL_ICD_FILENAMES": None,
       "POCL_MAX_PTHREAD_COUNT": 1, "REFAUDIT_OPTIONS": None, "SOURCE_FAULT": None}


class Case(NamedTuple):
    source: Path
    level: str
    fault: str
    lines: set
    leaks: list

    def __str__(self):
        return f"{self.source.name} {self.level} {self.fault}"

    def own_lines(self, entry):
        return [frame["line"] for frame in entry["stack"] if Path(frame["file"] or "").name == self.source.name]

    def is_marked(self, entry):
        return not self.lines.isdisjoint(self.own_lines(entry))


def marked_lines(source):
    text = source.read_text()
    marks = defaultdict(set)
    for number, line in enumerate(text.splitlines(), 1):
        for fault in re.findall(r"\w+", line.partition(" <- ")[2]):
            marks[fault].add(number)
    if unpaired := marks.keys() ^ set(re.findall(r'fault\("(\w+)"\)', text)):
        sys.exit(f"{source}: a fault and its mark must both be there: {', '.join(sorted(unpaired))}")
    return marks


def build(source, level):
    return compiled(source.stem, [source, COMMON], "gcc" if source.suffix == ".c" else "g++", level,
                    "-DCL_TARGET_OPENCL_VERSION=300", "-DCL_HPP_TARGET_OPENCL_VERSION=300",
                    "-DCL_HPP_ENABLE_EXCEPTIONS", "-pthread", source, OPENCL)


def audit(binary, fault, options):
    return refaudit_json("run", ["--verbose", *options], [binary], env={**ENV, "SOURCE_FAULT": fault})


def leaks(result):
    return [finding for finding in result.report["findings"]
            if finding["kind"] in ("leak", "kept") and not finding["suppressed"]]


def run_cases(part, only, options):
    for source in sorted((HERE / part).glob("*.c*")):
        if only not in source.name:
            continue
        for level in LEVELS:
            print(f"running {source.name} {level}", file=sys.stderr)
            binary = build(source, level)
            # This also fills the cache of compiled kernels, so that all the audited runs are alike.
            run(binary, env=ENV, check=True)
            unfaulted = audit(binary, None, options)
            if unfaulted.verdict != "clean" or leaks(unfaulted):
                sys.exit(f"{source.name} {level} is not clean without a fault:\n{unfaulted.stderr}")
            for fault, lines in marked_lines(source).items():
                yield Case(source, level, fault, lines, leaks(audit(binary, fault, options)))


def check(cases):
    """Tests the benchmark itself. It does not look at which acquire is blamed, so the programs stay held out."""
    problems = []
    for case in cases:
        if not case.leaks:
            problems.append(f"{case}: no leak")
        for finding in case.leaks:
            acquires = [entry for entry in finding["history"] if "stack" in entry and "Release" not in entry["call"]]
            if not any(map(case.is_marked, acquires)):
                problems.append(f"{case}: no acquire of a leaked {finding['type']} passes through a marked line")
            if len(acquires) < 2:
                problems.append(f"{case}: a leaked {finding['type']} has only one acquire")
    if problems:
        sys.exit("\n".join(problems))
    print(f"Each program is clean without a fault. All {len(cases)} cases leak handles that have several acquires, "
          "a marked one among them.")


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"


def print_miss(case):
    print(f"miss: {case}, marked at line {', '.join(map(str, sorted(case.lines)))}")
    for finding in case.leaks:
        if not case.is_marked(finding):
            print(f"  blamed {finding['call']} at line {' < '.join(map(str, case.own_lines(finding))) or '?'}"
                  f" ({finding['count']} {finding['type']})")
    if not case.leaks:
        print("  no leak was reported")


def score(cases):
    kinds, levels, total = defaultdict(Counter), defaultdict(Counter), Counter()
    for case in cases:
        is_right = bool(case.leaks) and all(map(case.is_marked, case.leaks))
        singles = [finding for finding in case.leaks
                   if not any(related["relation"] == "suspect" for related in finding.get("related", []))]
        for tally in (kinds[case.fault.partition("_")[0]], levels[case.level], total):
            tally.update(cases=1, right=int(is_right), singles=len(singles),
                         right_singles=sum(map(case.is_marked, singles)))
        if not is_right:
            print_miss(case)
    print(f"{'':12}{'first suspect right':24}findings with one suspect that are right")
    for name, tally in [*sorted(kinds.items()), *levels.items(), ("total", total)]:
        print(f"{name:12}{share(tally['right'], tally['cases']):24}{share(tally['right_singles'], tally['singles'])}")
