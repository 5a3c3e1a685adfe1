"""Measures how well a baseline follows refactorings, and whether it still catches an added leak.

usage: measure_gate.py FIRST_SEED COUNT
"""
import os
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import OPENCL, REFAUDIT, run  # noqa: E402

PRELUDE = """void *clCreateContextFromType(void *, unsigned long, void *, void *, int *);
void *clCreateUserEvent(void *, int *), *clCreateBuffer(void *, unsigned long, unsigned long, void *, int *);
int clRetainContext(void *), clReleaseContext(void *), clReleaseEvent(void *), clReleaseMemObject(void *);
extern void *context, *volatile sink;
void *new_buffer(unsigned long bytes);
"""
REFACTORINGS = ["rename", "rename-variables", "move", "inline", "reorder", "-O2", "release"]


@dataclass
class Step:
    name: str
    kind: str
    size: int
    times: int
    leaks: bool
    variable: str
    file: int = 0
    is_inlined: bool = False
    more: list = field(default_factory=list)

    def body(self):
        make, release = {"event": ("clCreateUserEvent(context, 0)", "clReleaseEvent"),
                         "buffer": (f"clCreateBuffer(context, 1, {self.size}, 0, 0)", "clReleaseMemObject"),
                         "helper": (f"new_buffer({self.size})", "clReleaseMemObject"),
                         "retain": ("(clRetainContext(context), context)", "clReleaseContext")}[self.kind]
        ending = f"sink = {self.variable};" if self.leaks else f"{release}({self.variable});"
        return (f"for (int i = 0; i < {self.times}; i++) {{\nvoid *{self.variable} = {make};\n{ending}\n}}\n"
                + "".join(step.body() for step in self.more))


def new_step(chance, leaks):
    return Step(f"step_{chance.getrandbits(40)}", chance.choice(["event", "buffer", "helper", "retain"]),
                64 * chance.randint(1, 9), chance.choice([1, 1, 2, 5]), leaks, chance.choice("abcdefgh"))


def compile_program(folder, steps, flags):
    files = [PRELUDE, PRELUDE]
    files[0] += "void *new_buffer(unsigned long bytes)\n{\nreturn clCreateBuffer(context, 1, bytes, 0, 0);\n}\n"
    calls = ""
    for step in steps:
        calls += step.body() if step.is_inlined else f"void {step.name}(void);\n{step.name}();\n"
        files[step.file] += "" if step.is_inlined else f"void {step.name}(void)\n{{\n{step.body()}}}\n"
    files[0] += ("void *context, *volatile sink;\nint main(void)\n{\n"
                 f"context = clCreateContextFromType(0, 0xffffffff, 0, 0, 0);\n{calls}clReleaseContext(context);\n}}\n")
    for number, text in enumerate(files):
        (folder / f"part{number}.c").write_text(text)
    run("gcc", *flags, "part0.c", "part1.c", OPENCL, cwd=folder, check=True)


def refactor(chance, steps, kinds):
    steps = [replace(step) for step in steps]
    for step in steps:
        step.name += "_v2" * ("rename" in kinds and chance.random() < 0.7)
        step.variable += "_v2" * ("rename-variables" in kinds and chance.random() < 0.7)
        step.file = int("move" in kinds and chance.random() < 0.7)
        step.is_inlined = "inline" in kinds and chance.random() < 0.5
    if "reorder" in kinds:
        chance.shuffle(steps)
    return steps, ["-O2"] if "release" in kinds else ["-g", "-O2"] if "-O2" in kinds else ["-g"]


def judge(seed):
    """Returns the refactorings, whether the gate passes them, and whether it fails them with a leak added."""
    chance = random.Random(seed)
    steps = [new_step(chance, number == 0 or chance.random() < 0.5) for number in range(chance.randint(2, 8))]
    kinds = chance.sample(REFACTORINGS, chance.randint(1, 3))
    with tempfile.TemporaryDirectory() as name:
        def status(steps, flags, *options):
            compile_program(Path(name), steps, flags)
            return run(REFAUDIT, "run", *options, "--", "./a.out", cwd=name).returncode

        assert status(steps, ["-g"], "--format=baseline", "--output=leaks.json") == 23
        steps, flags = refactor(chance, steps, kinds)
        passes = status(steps, flags, "--baseline=leaks.json") == 0
        added = replace(new_step(chance, True), times=1)
        if chance.random() < 0.5:
            chance.choice(steps).more = [added]
        else:
            steps.insert(chance.randint(0, len(steps)), added)
        return kinds, passes, status(steps, flags, "--baseline=leaks.json") == 23


def measure(seeds):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(judge, seeds))


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    results = measure(range(first, first + count))
    print(f"{count} programs: {sum(r[1] for r in results)} pass unchanged, "
          f"{sum(r[2] for r in results)} fail with a leak")
    print("wrong:", [(first + number, *r) for number, r in enumerate(results) if not all(r[1:])])
