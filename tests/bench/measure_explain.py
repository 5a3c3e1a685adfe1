"""Compares blame with and without --explain, on generated programs.

usage: measure_explain.py holders|moves FIRST_SEED COUNT COMPILER [FLAG...]
"""
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from bench.measure_blame import own_lines  # noqa: E402
from support import holders, moves  # noqa: E402
from support.harness import OPENCL, audit, run  # noqa: E402


def judge(generator, seed, *compiler):
    """Returns whether the first suspect is right, and its confidence: without --explain, and then with it."""
    source, line = generator.write_program(seed)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "program.cpp").write_text(source)
        run(*compiler, "-g", "-pthread", "program.cpp", OPENCL, cwd=folder, check=True)
        firsts = [audit("./a.out", cwd=folder, options=options).findings[0] for options in ([], ["--explain"])]
    return [("right" if line in own_lines(first) else "wrong", first["confidence"]) for first in firsts]


if __name__ == "__main__":
    kind, first_seed, count, *command = sys.argv[1:]
    seeds = range(int(first_seed), int(first_seed) + int(count))
    results = [judge({"holders": holders, "moves": moves}[kind], seed, *command) for seed in seeds]
    for name, column in zip(("one run", "--explain"), zip(*results)):
        print(f"{name}:", ", ".join(f"{n} {' '.join(outcome)}" for outcome, n in sorted(Counter(column).items())))
    print("made wrong:", [(seed, after[1]) for seed, (before, after) in zip(seeds, results)
                          if after[0] == "wrong" and after != before])
