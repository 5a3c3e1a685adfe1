"""Which acquire was never matched, and the evidence on show."""
import json
import random
import re

import pytest

from bench.measure_blame import measure_generated
from support.apis import program_and_env
from support.harness import OPENCL, SYSTEM_PYTHON, TESTS, audit, build, line_of, need, run
from support.holders import write_program

OLD_BLAME = TESTS / "report/samples/blamed-create"


def audit_case(name, *options):
    program, env = program_and_env(f"cases/{name}")
    return audit(program, env=env, options=options)


def test_generated_programs():
    results = measure_generated(range(30))
    assert sum(first for first, _, _ in results) >= 28
    assert all(shown for _, shown, _ in results)


def test_balanced_pairs_show_only_when_verbose():
    assert not re.search("inspect|scheduler_start", audit_case("extra_retain_in_getter.c").stderr)
    result = audit_case("extra_retain_in_getter.c", "--verbose")
    history = result.findings[0]["history"]
    assert sum(step["count"] for step in history if step["operation"] == "retain") == 7
    assert [step["site"]["function"] for step in history if step["unmatched"]] == ["native_context"]
    assert "inspect" in result.stderr and "scheduler_start" in result.stderr and "<- 1 unmatched" in result.stderr


def test_two_suspects_are_both_in_the_text():
    text = audit_case("two_suspects.c").stderr
    assert "the evidence is not clear" in text
    for mark in ("first", "second"):
        assert f"two_suspects.c:{line_of('cases/two_suspects.c', mark)} in share" in text


def test_trace_lists_each_operation_with_its_count(tmp_path):
    audit_case("two_suspects.c", "--trace", tmp_path / "trace", "--trace-type=cl_event")
    rows = [line.split("\t") for line in (tmp_path / "trace").read_text().splitlines()[1:]]
    assert [(row[3], row[6]) for row in rows] == [
        ("create", "1"), ("retain", "2"), ("retain", "3"), ("release", "2"), ("release", "1")]
    assert rows[1][8].endswith(f"two_suspects.c:{line_of('cases/two_suspects.c', 'first')} in share")
    assert [float(row[0]) for row in rows] == sorted(float(row[0]) for row in rows)


def test_released_at_exit_is_a_note():
    case = "freed_by_exit_handler.c"
    notes = [f for f in audit_case(case).report["findings"] if f["severity"] == "note"]
    assert [(f["kind"], f["count"]) for f in notes] == [("released-at-exit", 3000)]
    assert audit_case(case, "--fail-on=released-at-exit").status == 23


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("family", ["gcc", "clang"])
@pytest.mark.parametrize("case, count", [("early_return_in_callee.c", 3), ("consumer_never_releases.c", 40),
                                         ("copied_wrapper.cpp", 1), ("caller_of_a_factory.c", 2)])
def test_right_line_is_first_under_each_compiler(case, count, family, optimisation):
    source = f"cases/{case}"
    compiler = {"gcc": "g++", "clang": "clang++"}[family] if case.endswith("pp") else family
    need(compiler)
    faulty, repaired = (audit(build(source, f"-DREPAIRED={number}", optimisation, OPENCL, compiler=compiler))
                        for number in (0, 1))
    assert [(f["count"], f["site"]["line"]) for f in faulty.findings] == [(count, line_of(source))], faulty.stderr
    if "wrapper" in case:
        assert faulty.findings[0]["holder"]["line"] == line_of(source, "holder"), faulty.stderr
    repaired.assert_clean()


def test_reason_can_be_checked():
    case = "early_return_in_callee.c"
    result = audit_case(case)
    assert re.search(rf"why: 97 of 100 references taken here were released at .*:{line_of('cases/' + case, 'usual')}; "
                     "these 3 were not", result.stderr)
    assert "growing" not in result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_tail_calls_get_their_frames_back(compiler):
    need(compiler)
    source = "programs/tail_calls.c"
    by_type = {f["type"]: f for f in audit(build(source, "-O2", OPENCL, compiler=compiler)).findings}
    assert [(frame["line"], frame.get("tail_call")) for frame in by_type["cl_event"]["stack"][:3]] == [
        (line_of(source), "recovered"), (line_of(source, "middle"), "recovered"), (line_of(source, "outer"), None)]
    assert by_type["cl_mem"]["site"]["function"] == "hold_either"


@pytest.mark.parametrize("seed", range(3))
def test_names_of_functions_change_nothing(seed, tmp_path):
    source, _ = write_program(seed)
    names = set(re.findall(r"^(?:static )?void \*?(\w+)\(", source, re.M))
    chance = random.Random(seed)
    renamed = {name: "".join(chance.choices("qwertyuiop", k=12)) for name in sorted(names)}
    results = []
    for text in (source, re.sub(r"\w+", lambda word: renamed.get(word[0], word[0]), source)):
        (tmp_path / "holders.cpp").write_text(text)
        run("g++", "-g", "-pthread", "holders.cpp", OPENCL, cwd=tmp_path, check=True)
        results.append(sorted((f["count"], f["confidence"], [[frame["line"] for frame in stack["stack"]]
                                                             for stack in (f, *f["related"])])
                              for f in audit("./a.out", cwd=tmp_path).findings))
    assert len(names) > 2 and results[0] == results[1] != []


@pytest.mark.parametrize("shape, count", [("stacks", 1), ("handles", 10000)])
def test_one_retain_among_very_many(shape, count):
    source = "programs/many_holders.c"
    result = audit(build(source, OPENCL), shape, 10000)
    assert [(f["count"], f["site"]["line"]) for f in result.findings] == [(count, line_of(source, shape))]


def test_baseline_and_suppression_follow_better_blame():
    """The samples name the create, as the release that wrote them did."""
    command = build("programs/many_holders.c", OPENCL), "stacks", 3000
    assert json.loads((OLD_BLAME / "baseline.json").read_text())["findings"][0]["call"] == "clCreateContext"
    assert [finding["call"] for finding in audit(*command).findings] == ["clRetainContext"]
    assert audit(*command, options=["--baseline", OLD_BLAME / "baseline.json"]).status == 0
    assert audit(*command, options=["--suppressions", OLD_BLAME / "create.supp"]).status == 0
    assert audit_case("caller_of_a_factory.c", "--suppressions", OLD_BLAME / "create.supp").status == 0


def test_help_for_a_wrapper_that_retains_what_the_script_owns():
    script = ("import ctypes, pyopencl as cl\ncontext = cl.create_some_context(False)\n"
              "create = ctypes.CDLL('libOpenCL.so.1').clCreateUserEvent\ncreate.restype = ctypes.c_void_p\n"
              "cl.Event.from_int_ptr(create(ctypes.c_void_p(context.int_ptr), None))\n")
    [finding] = audit(SYSTEM_PYTHON, "-c", script).findings
    assert "finalizer" not in finding["help"] and "retain" in finding["help"]
