"""libunwind takes the stacks that the recorder's own unwinder cannot, and checks the others."""
import platform
import shutil

import pytest

from support.hard_frames import EXPECTED, SOURCE, taken_by_libunwind, walks
from support.harness import OPENCL, RECORDER, REFAUDIT, SHARED, audit, build, recording, report, run

LIBRARY = f"libunwind-{platform.machine()}.so.8"


def beside_library(folder, library, program, options):
    """Runs a copy of the recorder that has this library bundled with it."""
    (folder / "lib/refaudit").mkdir(parents=True)
    shutil.copy(library, folder / "lib/refaudit" / LIBRARY)
    env = recording(folder, shutil.copy(RECORDER, folder / "lib"))
    run(program, env=env | {"REFAUDIT_OPTIONS": options}, check=True)
    return report(folder)


def test_libunwind_takes_over_where_ours_gives_up():
    result = audit(build(SOURCE, "-O2", OPENCL))
    assert walks(result) == EXPECTED
    assert taken_by_libunwind(result) >= {"with_expression", "traps_with_return_in_register", "traps_later"}
    assert "with_only_frame_pointer" not in taken_by_libunwind(result)


def test_text_says_when_callers_are_missing():
    cut, whole = (audit(build(SOURCE, "-O2", OPENCL), frame).stderr for frame in ("nothing", "expression"))
    assert "outer callers may be missing: the last frame has no unwind table or frame pointer" in cut
    assert "main" in whole and "missing" not in whole


def test_libunwind_for_every_stack():
    result = audit(build(SOURCE, "-O2", OPENCL), options=["--unwinder=libunwind"])
    assert walks(result) == EXPECTED and taken_by_libunwind(result) == set(EXPECTED)


def test_both_unwinders_give_the_same_report():
    program = build("programs/awkward_stacks.c", "-O2", "-w", OPENCL, compiler="gcc")
    own, theirs = (audit(program, options=[f"--unwinder={name}"]).findings for name in ("auto", "libunwind"))
    assert {f["stack_end"] for f in own} == {"outermost", "depth"}
    assert {f["unwinder"] for f in theirs} == {"libunwind"}
    assert [(f["count"], f["stack"], f["stack_end"]) for f in own] == [
        (f["count"], f["stack"], f["stack_end"]) for f in theirs]


@pytest.mark.parametrize("unwinder", ["auto", "libunwind"])
def test_stack_of_a_small_fiber_is_whole(unwinder):
    program = build("programs/fiber.c", "-O2", "-Wl,-z,now", "-DCONTEXT_OUTSIDE", OPENCL)
    result = audit(program, 4096, env={"LD_BIND_NOW": 1}, options=[f"--unwinder={unwinder}"])
    [finding] = result.errors
    assert (finding["stack_end"], finding["unwinder"] == "own") == ("outermost", unwinder == "auto")


def test_unknown_unwinder_is_refused():
    done = run(REFAUDIT, "run", "--unwinder=fast", "--", "true")
    assert done.returncode != 0 and "--unwinder needs auto or libunwind (given 'fast')" in done.stderr


@pytest.mark.parametrize("moment, count", [("handler", 1), ("child", 1), ("threads", 4000)])
def test_program_does_not_notice_libunwind(moment, count):
    # Verifying would open it at the first call, which is too early.
    result = audit(build("programs/libunwind_unnoticed.c", "-Wl,-z,now", OPENCL), moment, options=["--verify-stacks=0"])
    assert result.stdout == "unchanged\n", result.stderr
    assert [(f["count"], f["unwinder"], f["stack_end"]) for f in result.findings] == [(count, "libunwind", "outermost")]


def test_stacks_say_why_they_end_without_libunwind(tmp_path):
    result = beside_library(tmp_path, build("programs/empty.c", *SHARED), build(SOURCE, "-O2", OPENCL), "")
    found = walks(result)
    assert found["with_expression"] == ([], "unsupported_rule") and found[None] == ([], "signal_frame")
    assert any("libunwind could not be opened" in note for note in result.report["notes"])


def test_verifying_notices_another_stack(tmp_path):
    wrong = build("drivers/wrong_libunwind.c", *SHARED, f"-DMACHINE={platform.machine()}",
                  "-Wl,-z,pack-relative-relocs")
    result = beside_library(tmp_path, wrong, build(SOURCE, "-O2", OPENCL), "verify-stacks")
    assert result.verdict == "incomplete" and "differed from the one that libunwind found" in result.stdout
