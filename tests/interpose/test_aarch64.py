"""The recorder under QEMU, with Debian's arm64 C library, OpenCL loader and libunwind. The driver is a stand-in."""
import fcntl
import re

import pytest

from support import hard_frames
from support.harness import (BUILD, RECORDER, SHARED, TESTS, TOOLCHAINS, assignments, build, line_of, make, missing,
                             need, recording, report, run)

SYSTEM = TOOLCHAINS / "arm64"
LIBRARIES = SYSTEM / "usr/lib/aarch64-linux-gnu"
LEAK = "programs/leak_events.c"
CASES = ["both_sides_release.c", "consumer_never_releases.c", "extra_retain_in_getter.c", "caller_of_a_factory.c",
         "lost_and_held_from_one_line.c", "retain_in_a_deep_stack.c"]


def cross_build(source, *flags):
    return build(source, *flags, "-idirafter", "/usr/include", compiler=need("aarch64-linux-gnu-gcc"))


def program_of(source, *flags):
    return cross_build(source, *flags, LIBRARIES / "libOpenCL.so.1")


@pytest.fixture(scope="module")
def recorder():
    if not LIBRARIES.is_dir():
        missing("needs scripts/install-toolchains.sh arm64")
    folder = BUILD / "tests/aarch64"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        make("recorder", f"CC={need('aarch64-linux-gnu-gcc')}", "RECORDER_LTO=", "CFLAGS=-O1 -Werror", folder=folder)
    return folder / RECORDER.name


def emulate(program, variables):
    variables = variables | {"OCL_ICD_VENDORS": cross_build("drivers/opencl_icd.c", *SHARED)}
    return run(need("qemu-aarch64"), "-L", SYSTEM, *assignments(variables, "-E"), program, check=True)


def audit_emulated(recorder, folder, program, options=""):
    folder.mkdir(exist_ok=True)
    emulate(program, recording(folder, recorder) | {"REFAUDIT_OPTIONS": f"verify-stacks {options}"})
    result = report(folder, options=[f"--sysroot={SYSTEM}"])
    assert not any("libunwind" in note for note in result.report["notes"])
    return result


@pytest.mark.parametrize("case", CASES)
def test_pair(recorder, tmp_path, case):
    source = f"cases/{case}"
    faulty, repaired = (audit_emulated(recorder, tmp_path / str(n), program_of(source, f"-DREPAIRED={n}"))
                        for n in (0, 1))
    finds = re.findall(r"\* finds: (\S+) (\d+) (\S+) at (\S+)", (TESTS / source).read_text())
    assert finds and faulty.brief() == [(kind, int(count), name, line_of(source, mark))
                                        for kind, count, name, mark in finds], faulty.stderr
    repaired.assert_clean()


@pytest.mark.parametrize("unwinder", ["auto", "libunwind"])
def test_hard_frames(recorder, tmp_path, unwinder):
    result = audit_emulated(recorder, tmp_path, program_of(hard_frames.SOURCE, "-O2"), f"unwinder={unwinder}")
    assert hard_frames.walks(result) == hard_frames.EXPECTED


def whole_instructions(offsets):
    """Unwinders differ in whether they step one byte back from a return address."""
    return tuple((offset + 3) // 4 for offset in offsets)


def test_stacks_are_those_that_libunwind_finds(recorder, tmp_path):
    program = program_of("programs/awkward_stacks.c", "-O2", "-w", "-g0")
    oracle = emulate(program, {"LD_PRELOAD": cross_build("programs/libunwinds_stacks.c", *SHARED)})
    theirs = {whole_instructions(map(int, line.split()[1:])) for line in oracle.stdout.splitlines()}
    ours = {whole_instructions(frame["offset"] if frame["module"] else 0
                               for frame in finding["stack"] if "tail_call" not in frame)
            for finding in audit_emulated(recorder, tmp_path, program, "depth=62").findings}
    assert len(ours) > 60 and ours == theirs


def test_linked_and_looked_up_calls_and_children(recorder, tmp_path):
    compiler = need("aarch64-linux-gnu-gcc")
    loader = build("drivers/tiny_opencl.c", *SHARED, compiler=compiler)

    def start(folder, *command):
        variables = assignments(recording(folder, recorder), "-E")
        return run(need("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", *variables, *command, check=True)

    for source, arguments in ((LEAK, [1]), ("programs/looks_up.c", [loader])):
        program = build(source, "-idirafter", "/usr/include", loader, compiler=compiler)
        folder = tmp_path / program.name
        folder.mkdir()
        start(folder, program, *arguments)
        assert report(folder).brief() == [("leak", 1, "cl_event", line_of(source))]
    starter = build("programs/starts_command.c", compiler=compiler)
    done = start(tmp_path, starter, "execle", "drop")
    assert done.stdout == "1 2 3 4 5 6 new\n" and report(tmp_path).report["notes"][0].endswith("not checked: sh")
