"""--explain: a second run follows leaked handles from slot to slot."""
import re
import shlex

import pytest

from bench.measure_explain import judge
from support import moves
from support.harness import OPENCL, audit, build, line_of, need

SOURCE = "programs/moved_wrappers.cpp"
PLAIN = "programs/plain_holders.c"


def audit_lists(tmp_path, *arguments, options=("--explain",), compiler="g++", optimisation="-O0"):
    need(compiler)
    # g++ would fold the two functions, whose code is equal, into one.
    flags = ["-fno-ipa-icf"] if compiler == "g++" else []
    (tmp_path / "input").write_text("50")
    with open(tmp_path / "input") as rounds:
        return audit(build(SOURCE, optimisation, *flags, OPENCL, compiler=compiler), *arguments, options=options,
                     stdin=rounds)


def lines(finding):
    return [frame["line"] for frame in finding["stack"]]


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("leaked, mark", [(0, "upload"), (1, "download")])
def test_moved_wrapper_is_followed(tmp_path, leaked, mark, compiler, optimisation):
    result = audit_lists(tmp_path, leaked, compiler=compiler, optimisation=optimisation)
    [finding] = result.findings
    assert line_of(SOURCE, mark) in lines(finding) and finding["count"] == 2, result.stderr
    assert finding["confidence"] == "likely" or optimisation == "-O2"
    assert (result.status, result.stdout) == (23, "running\n")


def audit_plain(lost, *arguments, optimisation="-O0"):
    return audit(build(PLAIN, optimisation, "-pthread", OPENCL), *arguments, lost, options=["--explain"])


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("lost", ["created", "kept", "freed", "local", "handed", "first_global", "second_global"])
def test_plain_functions_are_told_apart_by_the_memory_they_touch(lost, optimisation):
    result = audit_plain(lost, optimisation=optimisation)
    [finding] = result.findings
    assert line_of(PLAIN, lost) in lines(finding), result.stderr


def test_plain_holders_that_all_release_are_clean():
    assert audit_plain("nothing").verdict == "clean"


def test_handle_with_many_acquires_is_followed():
    result = audit_plain("freed", "100")
    [finding] = result.findings
    assert line_of(PLAIN, "freed") in lines(finding), result.stderr


def test_unsure_leak_prints_the_command(tmp_path):
    result = audit_lists(tmp_path, 0, tmp_path / "a file", options=["--depth=40"])
    [finding] = result.findings
    words = shlex.split(finding["explain"])
    assert words[:6] == ["refaudit", "run", "--explain", "--depth", "40", "--"]
    assert words[7:] == ["0", str(tmp_path / "a file")]
    assert finding["confidence"] == "unsure" and "refaudit run --explain" in result.stderr


def test_second_run_that_differs_leaves_the_first_answer(tmp_path):
    [plain] = audit_lists(tmp_path, 0, options=[]).findings
    result = audit_lists(tmp_path, 0, tmp_path / "has-run")
    [finding] = result.findings
    assert (lines(finding), finding["confidence"]) == (lines(plain), "unsure")
    assert "the second run went differently" in finding["why"] and result.status == 23


def test_suppressed_leak_stays_suppressed(tmp_path):
    (tmp_path / "rules").write_text("leak:upload\n")
    options = ["--suppressions", tmp_path / "rules"]
    plain = audit_lists(tmp_path, 0, options=options)
    explained = audit_lists(tmp_path, 0, options=[*options, "--explain"])
    assert (explained.status, explained.verdict) == (plain.status, plain.verdict) == (0, "clean")


def test_page_still_says_that_the_command_failed(tmp_path):
    result = audit("sh", "-c", 'echo run >> runs; "$0" freed; exit 3', build(PLAIN, "-O0", "-pthread", OPENCL),
                   options=["--explain", "--output=-", "--format=html", "--output=page.html"], cwd=tmp_path)
    assert (result.status, (tmp_path / "runs").read_text()) == (3, "run\nrun\n")
    assert re.findall(r'"commandStatus": ?(\d+)', (tmp_path / "page.html").read_text()) == ["3"]


def test_certain_leak_needs_no_second_run(tmp_path):
    program = build("cases/caller_of_a_factory.c", "-DREPAIRED=0", "-O0", OPENCL)
    result = audit("sh", "-c", 'echo run >> runs; exec "$0"', program, options=["--explain"], cwd=tmp_path)
    assert [finding["confidence"] for finding in result.findings] == ["certain"]
    assert (tmp_path / "runs").read_text() == "run\n"


@pytest.mark.parametrize("seed", range(4))
def test_generated_moves_get_no_wrong_likely(seed):
    before, after = judge(moves, seed, "g++")
    assert after != ("wrong", "likely") or before == after
