"""Blame where stacks are deep or other handles tell, and the numbers on the why line."""
import pytest

from support.harness import OPENCL, audit, build, line_of


@pytest.mark.parametrize("levels, depth", [(10, 64), *((levels, 64) for levels in range(54, 64)), (80, 64),
                                           (80, 200), (300, 200), (400, 512)])
def test_depth_of_the_stack_changes_no_verdict(levels, depth):
    source = "cases/retain_in_a_deep_stack.c"
    result = audit(build(source, "-DREPAIRED=0", OPENCL), levels, options=[f"--depth={depth}"])
    [finding] = result.findings
    assert (finding["site"]["line"], finding["confidence"]) == (line_of(source), "likely"), result.stderr
    is_cut = finding["stack"][-1]["function"] != "_start"
    assert finding.get("stack_cut", False) == ("this stack was cut short" in result.stderr) == is_cut
