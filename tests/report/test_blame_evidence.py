"""Blame where stacks are deep or other handles tell, and the numbers on the why line."""
import re

import pytest

from support.apis import program_and_env
from support.harness import OPENCL, TESTS, audit, build, line_of


@pytest.mark.parametrize("levels, depth", [(10, 64), *((levels, 64) for levels in range(54, 64)), (80, 64),
                                           (80, 200), (300, 200), (400, 512)])
def test_depth_of_the_stack_changes_no_verdict(levels, depth):
    source = "cases/retain_in_a_deep_stack.c"
    result = audit(build(source, "-DREPAIRED=0", OPENCL), levels, options=[f"--depth={depth}"])
    [finding] = result.findings
    assert (finding["site"]["line"], finding["confidence"]) == (line_of(source), "likely"), result.stderr
    is_cut = finding["stack"][-1]["function"] != "_start"
    assert finding.get("stack_cut", False) == ("this stack was cut short" in result.stderr) == is_cut


def why_of(case):
    [finding] = audit(build(f"cases/{case}", "-DREPAIRED=0", OPENCL)).findings
    return finding["why"]


def test_numbers_cover_the_whole_finding():
    case = "lost_and_held_from_one_line.c"
    assert re.fullmatch(rf"150 of 200 references taken here were released at .*:{line_of('cases/' + case, 'usual')}; "
                        "these 50 were not", why_of(case))


def test_stray_retain_is_explained_by_the_other_handles():
    why = why_of("stray_retain_beside_a_worker.c")
    assert why == "other handles ended well, and none of them went through this call"


def test_refused_release_is_not_a_handle_that_ended_well():
    program, env = program_and_env("cases/refused_and_forgotten_pools.c", "-DREPAIRED=0")
    [leak] = [finding for finding in audit(program, env=env).findings if finding["kind"] == "leak"]
    assert leak["why"] is None


def lines_blamed_for(program, fault):
    """For each leak of a benchmark program, whether its stack passes through the line that is marked as the fault."""
    source = f"bench/blame/source/{program}"
    marked = {number for number, line in enumerate((TESTS / source).read_text().splitlines(), 1)
              if fault in line.partition(" <- ")[2]}
    result = audit(build(source, "-DCL_TARGET_OPENCL_VERSION=300", OPENCL), env={"SOURCE_FAULT": fault})
    return [any(frame["line"] in marked and frame["file"].endswith(program) for frame in finding["stack"])
            for finding in result.findings]


def test_calls_that_balance_on_a_healthy_handle_are_cleared():
    assert lines_blamed_for("tile_viewer.c", "branch_duplicate") == [True]


def test_one_handle_with_an_unusual_life_is_blamed_as_the_others_are():
    assert set(lines_blamed_for("upload_service.c", "container_trace")) == {True}
