"""The layers that OpenCL's loader opens, by OPENCL_LAYERS, are part of the runtime."""
import pytest

from support.harness import OPENCL, SHARED, audit, build, line_of

PROGRAM = "programs/under_a_layer.c"
pytestmark = pytest.mark.parametrize("optimisation", ["-O0", "-O2"])


def audit_under(layer, optimisation, releases):
    return audit(build(PROGRAM, OPENCL), releases,
                 env={"OPENCL_LAYERS": build("drivers/opencl_layer.c", optimisation, *SHARED), "LAYER": layer})


@pytest.mark.parametrize("layer", ["holds", "retains", "makes", "thread", "never-releases"])
def test_layers_calls_are_not_the_programs(layer, optimisation):
    result = audit_under(layer, optimisation, 1)
    result.assert_clean()
    assert {name: (total["created"], total["retained"], total["released"]) for name, total in result.totals.items()
            } == dict.fromkeys(["cl_context", "cl_command_queue", "cl_event"], (1, 0, 1))


@pytest.mark.parametrize("layer", ["lists", "retains"])
def test_leak_under_a_layer_is_lost(layer, optimisation):
    result = audit_under(layer, optimisation, 0)
    assert result.brief() == [("leak", 1, "cl_event", line_of(PROGRAM, "made"))]
    assert result.findings[0]["holder"]["state"] == "lost"


def test_misuse_under_a_layer(optimisation):
    assert audit_under("never-releases", optimisation, 2).brief() == [
        ("over-release", 1, "cl_event", line_of(PROGRAM, "released"))]


def test_layers_calls_count_under_a_static_loader(optimisation):
    program = build(PROGRAM, "-DCALLS_LAYER_ITSELF", OPENCL)
    env = {"LAYER_FILE": build("drivers/opencl_layer.c", optimisation, *SHARED), "LAYER": "lists"}
    audit(program, 1, env=env).assert_clean()
    [leak] = audit(program, 0, env=env).findings
    assert (leak["kind"], leak["site"]["function"], leak["holder"]["state"]) == ("leak", "create_event", "lost")
