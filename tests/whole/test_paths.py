"""The ring, the forgotten reference and the cycle each name the member to change, in C, C++ and Python."""
import functools

import pytest

from support.harness import OPENCL, SYSTEM_PYTHON, TESTS, audit, build, line_of, need
from support.path_scores import NEITHER, RIGHT, WRONG_OWNER, Truth, first_path, score

RING = Truth(("queues", "pending", "signal"))
HISTORY = Truth(("scheduler", "history", "completion", "native"), optional=("next",))
HANDLERS = Truth(("registry", "handlers", "completion"))
CYCLE = Truth(("buffer",), types=("Stream", "Group"), ring=("group", "streams"))
# In C, `group` is both a type and a member, so only `streams` and `buffer` are checked for order.
C_CYCLE = Truth(("buffer",), types=("stream", "group"), ring=("streams",))
CASES = {
    "ring.c": ("hoard", "cl_event", RING),
    "ring.cpp": ("hoard", "cl_event", RING),
    "ring.py": ("hoard", "cl_event", RING),
    "forgotten_reference.c": ("leak", "cl_event", HISTORY),
    "forgotten_reference.cpp": ("leak", "cl_event", HISTORY),
    "forgotten_reference.py": ("hoard", "cl_event", HANDLERS),
    "cycle.c": ("leak", "cl_mem", C_CYCLE),
    "cycle.cpp": ("leak", "cl_mem", CYCLE),
    "cycle.py": ("hoard", "cl_mem", CYCLE),
}
BUILDS = {"c": ["gcc -O0", "gcc -O2"], "cpp": ["g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"], "py": ["python"]}
RUNS = [(case, how) for case in CASES for how in BUILDS[case.split(".")[1]]]


@functools.cache
def audit_case(case, how, repaired=False):
    source = f"programs/paths/{case}"
    if how == "python":
        return audit(SYSTEM_PYTHON, TESTS / source, "repaired" if repaired else "faulty")
    compiler, level = how.split()
    return audit(build(source, level, f"-DREPAIRED={repaired:d}", OPENCL, compiler=need(compiler)))


def only_finding(case, how):
    result = audit_case(case, how)
    assert [(f["kind"], f["type"]) for f in result.findings] == [CASES[case][:2]], result.stderr
    return result.findings[0]


@pytest.mark.parametrize("case, how", RUNS)
def test_fault_is_one_finding_at_the_creating_line(case, how):
    finding = only_finding(case, how)
    assert line_of(f"programs/paths/{case}") in [frame["line"] for frame in finding["stack"]]
    if case.startswith("forgotten_reference.c"):
        assert {pin["type"] for pin in finding["pins"]} == {"cl_command_queue", "cl_context"}


@pytest.mark.parametrize("case, how", RUNS)
def test_first_path_names_the_member_to_change(case, how):
    path, text = first_path(only_finding(case, how)), audit_case(case, how).stderr
    assert score(path, CASES[case][2]) == RIGHT, text
    assert path["path"] in text


@pytest.mark.parametrize("case, how", [(case, how) for case, how in RUNS if not case.endswith(".c")])
def test_raii_code_is_not_told_to_call_the_release(case, how):
    assert "clRelease" not in only_finding(case, how)["help"]


@pytest.mark.parametrize("case, how", RUNS)
def test_repaired_twin_is_clean(case, how):
    result = audit_case(case, how, repaired=True)
    result.assert_clean()
    assert not result.findings, result.stderr


@pytest.mark.parametrize("path, cycle, truth, expected", [
    ("queues[]->pending[]->signal", False, RING, RIGHT),
    ("queues in main -> [].pending._M_start[]->signal", False, RING, RIGHT),
    ("scheduler.history->next->next->completion->native", False, HISTORY, RIGHT),
    ("registry.handlers[] -> closure of step() -> completion", False, HANDLERS, RIGHT),
    ("Stream.group -> Group.streams[] -> Stream, which holds it as Stream.buffer", True, CYCLE, RIGHT),
    ("Group.streams[] -> Stream.group -> Group, which holds it as Group.streams[]->buffer", True, CYCLE, RIGHT),
    ("Stream.buffer", False, CYCLE, NEITHER),
    ("Stream.group -> Stream, which holds it as Stream.buffer", True, CYCLE, NEITHER),
    ("queues -> block of 24 bytes +16", False, RING, NEITHER),
    ("queues -> block of 24 bytes +16", False, Truth(("queues",)), NEITHER),
    ("block of 24 bytes +16", False, RING, NEITHER),
    ("queues[]->signal->pending", False, RING, NEITHER),
    ("queues[]->cleared[]->signal", False, RING, WRONG_OWNER),
    ("libLLVM.so -> block of 24 bytes +16", False, RING, WRONG_OWNER),
])
def test_scoring(path, cycle, truth, expected):
    assert score({"path": path, "cycle": cycle}, truth, others=["cleared"]) == expected
