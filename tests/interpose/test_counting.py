"""What is counted, in each API and through each loader."""
import re
from collections import Counter

import pytest

from support.harness import LEVEL_ZERO, OPENCL, SHARED, TESTS, audit, build, level_zero_env, line_of

pytestmark = pytest.mark.quick
LOADERS = ["debian", "current"]


def live_counts(result):
    return {name: total["live"] for name, total in result.totals.items()}


@pytest.mark.parametrize("lenient", [None, "1"])
@pytest.mark.parametrize("way_in", [LEVEL_ZERO, "-DBY_TABLE"])
@pytest.mark.parametrize("loader", LOADERS)
def test_level_zero_events_through_each_loader(loader, way_in, lenient):
    source = "cases/dropped_level_zero_events.c"
    env = level_zero_env(loader, TEST_DRIVER_LENIENT=lenient)
    result = audit(build(source, way_in), env=env)
    assert result.brief() == [("leak", 17335, "ze_event", line_of(source))], result.stderr
    assert result.findings[0]["pins"] == [{"type": "ze_event_pool", "count": 1},
                                          {"type": "ze_context", "count": 1}]
    assert result.status == 23
    assert result.processes[0]["calls"] >= 2 * 17335
    assert result.processes[0]["calls"] < 2 * 17335 + 10

    twin = audit(build(source, way_in, "-DREPAIRED=1"), env=env)
    twin.assert_clean()
    assert len(twin.stderr.splitlines()) == 1
    assert twin.totals["ze_event"] == {"type": "ze_event", "created": 17335, "retained": 0,
                                       "released": 17335, "live": 0, "peak": 1}


@pytest.mark.parametrize("loader", LOADERS)
def test_every_level_zero_type(loader):
    program = build("programs/every_level_zero_type.c", LEVEL_ZERO)
    audit(program, env=level_zero_env(loader)).assert_clean()
    leaky = audit(program, "leak", env=level_zero_env(loader))
    assert live_counts(leaky) == {
        "ze_context": 2, "ze_event_pool": 2, "ze_event": 1, "ze_command_queue": 1,
        "ze_command_list": 2, "ze_fence": 1, "ze_module": 1, "ze_module_build_log": 2,
        "ze_kernel": 1, "ze_image": 1, "ze_sampler": 1, "ze_memory": 4}
    assert sum(finding["bytes"] for finding in leaky.findings) == 321


def test_every_opencl_type_and_failed_calls():
    program = build("programs/every_opencl_type.c", OPENCL)
    audit(program).assert_clean()
    assert live_counts(audit(program, "leak")) == {
        "cl_context": 1, "cl_command_queue": 1, "cl_program": 1, "cl_kernel": 2, "cl_sampler": 1,
        "cl_mem": 1, "cl_event": 1, "cl_device": 1, "cl_mapping": 0}


def test_objects_that_no_driver_here_has():
    source, driver = "programs/every_rare_object.c", ["-Wl,--no-as-needed", build("drivers/every_object.c", *SHARED)]
    audit(build(source, "-DREPAIRED=1", *driver)).assert_clean()
    assert sorted(audit(build(source, *driver)).brief()) == sorted(
        ("early-release" if name == "ze_graph" else "leak", 1, name, line_of(source, name))
        for name in re.findall(r"<- (\w+)", (TESTS / source).read_text()))


def test_vendor_allocator_may_free_what_it_has_mapped():
    result = audit(build("programs/shared_vector.cpp", OPENCL))
    result.assert_clean()
    assert (result.totals["cl_mapping"]["created"], result.totals["cl_mapping"]["live"]) == (6, 0)


def test_report_comes_after_library_destructors():
    library = build("programs/late_library.c", *SHARED, OPENCL)
    result = audit(build("programs/empty.c", "-Wl,--no-as-needed", library))
    result.assert_clean()
    assert {(f["kind"], f["type"]) for f in result.report["findings"]} == {
        ("released-at-exit", name) for name in ("cl_context", "cl_command_queue", "cl_event")}


def test_children_are_summed():
    program = build("programs/leak_events.c", OPENCL)
    result = audit("sh", "-c", f"{program} 3; {program} 0; ({program} 4 &  wait)")
    assert result.brief() == [("leak", 7, "cl_event", line_of("programs/leak_events.c"))]
    assert len(result.processes) == 3


@pytest.mark.parametrize("seed", range(1, 6))
def test_random_sequences_match_a_model(seed):
    result = audit(build("programs/random_walk.c", "-O1", OPENCL), seed)
    operations, references = Counter(), Counter()
    for operation, type_name, name in map(str.split, result.stdout.splitlines()):
        operations[operation, type_name] += 1
        references[type_name, name] += -1 if operation == "release" else 1

    for type_name in ("cl_event", "cl_mem"):
        left = [count for (t, _), count in references.items() if t == type_name and count]
        total = result.totals[type_name]
        assert [total[key] for key in ("created", "retained", "released", "live")] == [
            *(operations[key, type_name] for key in ("create", "retain", "release")), len(left)]
        # A handle has one create and one retain site, and is counted at each that is unmatched.
        reported = sum(f["count"] for f in result.findings if f["type"] == type_name)
        assert len(left) <= reported <= sum(min(count, 2) for count in left)
    assert sum(f["bytes"] for f in result.findings) == 16 * result.totals["cl_mem"]["live"]
    assert {f["kind"] for f in result.findings} == {"leak"}


@pytest.mark.parametrize("threads, window", [(2, 2), (8, 3), (48, 4)])
def test_threads_that_share_a_budget_never_seem_to_pass_it(threads, window):
    result = audit(build("programs/shared_window.c", "-O2", LEVEL_ZERO), threads, window, 8_000_000 // threads,
                   options=["--verify-stacks=0", f"--max-live=ze_event={window}"],
                   env=level_zero_env(TEST_DRIVER_LENIENT=1))
    result.assert_clean()
    assert result.totals["ze_event"]["peak"] == window


@pytest.mark.parametrize("left", [0, 1])
def test_parent_that_threads_share_has_an_exact_count_at_its_end(left):
    source = "programs/shared_parent.c"
    result = audit(build(source, LEVEL_ZERO), left, env=level_zero_env(TEST_DRIVER_LENIENT=1))
    assert [f for f in result.brief() if f[0] != "hoard"] == [
        ("early-release", 3, "ze_event_pool", line_of(source))] * left, result.stderr


def test_misuse_from_an_instruction_that_has_often_gone_well():
    source = "programs/refused_when_warm.c"
    result = audit(build(source, LEVEL_ZERO), env=level_zero_env())
    assert result.brief() == [("early-release", 1, "ze_event_pool", line_of(source, "destroy")),
                              ("over-release", 1, "ze_event", line_of(source, "twice")),
                              ("use-after-release", 1, "ze_event", line_of(source, "stale"))], result.stderr
    assert result.totals["ze_event_pool"]["released"] == 100
