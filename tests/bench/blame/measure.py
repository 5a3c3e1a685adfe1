"""Measures blame on real code, by injecting one fault at a time whose true acquire is known.

usage: measure.py tuning|held-out [--only NAME] [--sample N] [--keep DIR]
       measure.py rescore DIR
       measure.py source|source-held-out [--only NAME] [--explain] [--check]

The two source parts have mistakes written into their programs; source_faults.py describes them. `source` is
for tuning, and `source-held-out` is for one run. The rest of this text is about the other parts.

The held-out part is for one run after the tuning is over; its wrong cases are not to be studied.

Truth for an added retain is its own stack. For a swallowed release it is the acquire of the wrapper
object that releases, where hooks show that (programs.py), or else the only acquire that it can be
(truth.py). One thing tells an injected fault from a real one: the added retain has the very return
address of the call that it follows, where a real one would be a line further on.

  cases     faults run that have a known truth, and those whose first suspect is right
  several   the cases whose handles had more than one acquire stack
  single    findings that name no other suspect
  silent    cases that gave no new finding; they count as wrong
  no truth  possible faults that were left out, since the reference that a release gives back is unknown
"""
import argparse
import json
import random
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
import source_faults  # noqa: E402
from frames import Places, physical_frames  # noqa: E402
from programs import PARTS, prepare  # noqa: E402
from support.harness import RECORDER, recording, report, run  # noqa: E402
from truth import Log  # noqa: E402

PERIODS = (1, 10)
DEFAULT_SAMPLE = 80
UNFAULTED = "unfaulted"
COLUMNS = ("cases", "right", "several", "several right", "single", "single right", "silent", "no truth")


def record(program, folder, fault=None):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "ledger").mkdir(parents=True)
    log = folder / "shim.log"
    run(*program.command, check=True,
        env={**program.env, **recording(folder / "ledger", f"{program.shim}:{RECORDER}"),
             "BLAME_LOG": log, "BLAME_FAULT": fault})
    return Log(log)


def has_several_acquires(calls, log, places):
    return any(len({places.of_shim(log.stacks[stack].frames) for stack in acquires}) > 1
               for acquires in {frozenset(call.life.acquires) for call in calls})


def choose_faults(name, log, places, size):
    """Returns a sample of (stack, period), and how many faults have no truth."""
    by_stack = defaultdict(list)
    for call in log.calls:
        by_stack[call.stack].append(call)
    several, one, unknown = [], [], 0
    for period in PERIODS:
        for stack, calls in by_stack.items():
            if len(calls) < period:
                continue
            hit = calls[period // 2::period]
            if all(call.acquire for call in hit):
                (several if has_several_acquires(hit, log, places) else one).append((stack, period))
            else:
                unknown += 1
    for faults in (several, one):
        random.Random(name).shuffle(faults)
    # A handle with one acquire leaves nothing to choose between, so those get a small share.
    one = one[:max(size // 5, 1)]
    return several[:size - len(one)] + one, unknown


def run_cases(name, program, folder, size):
    shutil.rmtree(folder, ignore_errors=True)
    # A run that fills the caches of compiled kernels takes other paths than the later ones.
    run(*program.command, env=program.env, check=True)
    log = record(program, folder / UNFAULTED)
    places = Places.read(program.command[0], log.stacks.values())
    faults, unknown = choose_faults(name, log, places, size)
    for stack, period in faults:
        case = folder / f"{stack}-{period}"
        log = record(program, case, f"{stack} {period}")
        # Threads and timing can make this run differ from the unfaulted one.
        hit = [call for call in log.calls if call.is_faulty]
        if not hit or not all(call.acquire for call in hit):
            unknown += 1
            shutil.rmtree(case)
            continue
        (case / "truth.json").write_text(json.dumps({
            "fault": "swallowed release" if hit[0].effect == "release" else "added retain",
            "period": period, "times": len(hit), "at": log.stacks[stack]._asdict(),
            "several": has_several_acquires(hit, log, places),
            "acquires": [log.stacks[acquire]._asdict() for acquire in sorted({call.acquire for call in hit})],
        }, indent=1))
    (folder / "program.json").write_text(json.dumps({"places": places, "no truth": unknown}))


def leaks(case):
    findings = report(case / "ledger", options=["--no-stock-suppressions", "--verbose"]).report["findings"]
    return [finding for finding in findings if finding["kind"] in ("leak", "kept")]


def identity(finding):
    return finding["type"], finding["call"], finding["count"], tuple(physical_frames(finding["stack"]))


def describe(entry):
    frames = [f"{(frame['function'] or '?').partition('(')[0][-40:]}:{frame['line'] or hex(frame['offset'] or 0)}"
              for frame in entry["stack"][:8]]
    return f"{entry['call']} < " + " < ".join(frames)


def print_wrong(case, truth, findings, places):
    print(f"{case}: {truth['fault']} at {truth['at']['call']}, 1 in {truth['period']}, {truth['times']} times")
    known = [entry for finding in findings for entry in finding.get("history", []) if "stack" in entry]
    for label, stack in [("fault", truth["at"]), *(("truth", acquire) for acquire in truth["acquires"])]:
        named = [entry for entry in known if entry["call"] == stack["call"] and places.match(entry, stack)]
        print(f"  {label} ", describe(named[0]) if named else f"{stack['call']} at {' '.join(stack['frames'][:8])}")
    for finding in findings:
        print(f"  blamed {describe(finding)} ({finding['count']})")


def score_program(folder, shows_wrong):
    about = json.loads((folder / "program.json").read_text())
    places = Places(*about["places"])
    tally = Counter({"no truth": about["no truth"]})
    known = {identity(finding) for finding in leaks(folder / UNFAULTED)}
    for path in sorted(folder.glob("*/truth.json")):
        truth = json.loads(path.read_text())
        # What a leaked handle keeps alive is a consequence, not a choice between acquires.
        findings = [f for f in leaks(path.parent) if identity(f) not in known and f["type"] == truth["at"]["type"]]
        verdicts = [any(places.match(f, acquire) for acquire in truth["acquires"]) for f in findings]
        singles = [verdict for f, verdict in zip(findings, verdicts)
                   if not any(related["relation"] == "suspect" for related in f.get("related", []))]
        is_right = bool(verdicts) and all(verdicts)
        tally.update(dict(zip(COLUMNS, (1, int(is_right), int(truth["several"]), int(truth["several"] and is_right),
                                        len(singles), sum(singles), int(not findings)))))
        if shows_wrong and not is_right:
            print_wrong(path.parent, truth, findings, places)
    return tally


def print_table(tallies):
    total = sum(tallies.values(), Counter())
    print(f"{'':20}", *(f"{column.split()[-1] if 'right' in column else column:>8}" for column in COLUMNS))
    for name, tally in [*tallies.items(), ("total", total)]:
        print(f"{name:20}", *(f"{tally[column]:8}" for column in COLUMNS))


def measure(part, only, size, folder):
    for name in PARTS[part]:
        if only in name:
            stem = Path(name).stem
            print(f"running {stem}", file=sys.stderr)
            run_cases(stem, prepare(part, name), folder / stem, size)
            yield stem, score_program(folder / stem, shows_wrong=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=[*PARTS, "rescore", *source_faults.PARTS])
    parser.add_argument("folder", nargs="?", type=Path, help="what --keep wrote")
    parser.add_argument("--only", default="", metavar="NAME", help="programs whose names contain this")
    parser.add_argument("--sample", type=int, default=DEFAULT_SAMPLE, metavar="N", help="most cases for a program")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each case's ledger and truth")
    parser.add_argument("--explain", action="store_true", help="for the source parts: pass --explain to refaudit run")
    parser.add_argument("--check", action="store_true",
                        help="for the source parts: test the faults and marks, and show no score")
    options = parser.parse_args()
    if (options.part == "rescore") != bool(options.folder):
        parser.error("rescore needs a folder, and nothing else takes one")
    if options.part in source_faults.PARTS:
        if options.keep or options.sample != DEFAULT_SAMPLE:
            parser.error(f"{options.part} takes neither --keep nor --sample")
        cases = list(source_faults.run_cases(options.part, options.only, ["--explain"] if options.explain else []))
        if not cases:
            parser.error("no program matches")
        (source_faults.check if options.check else source_faults.score)(cases)
        return
    if options.explain or options.check:
        parser.error("only the source parts take --explain and --check")
    if options.folder:
        folders = [path.parent for path in sorted(options.folder.glob("*/program.json"))]
        tallies = {folder.name: score_program(folder, shows_wrong=True)
                   for folder in folders if options.only in folder.name}
    else:
        with tempfile.TemporaryDirectory() as scratch:
            tallies = dict(measure(options.part, options.only, options.sample, Path(options.keep or scratch).resolve()))
    if not tallies:
        parser.error("no program matches")
    print_table(tallies)


if __name__ == "__main__":
    main()
