"""Costs that must not grow faster than the program does. tests/bench/measure_scale.py has the times."""
import json
import resource

import pytest

from support.harness import REFAUDIT, SHARED, audit, build, line_of, refaudit_json
from support.scale import MANY_MODULES, cost_of, many_modules_program, many_stacks_program, tiny_loader, write_modules

# The C library then overwrites whatever is freed, so a pointer into a released pool cannot go unnoticed.
SPOIL_FREED_MEMORY = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165"}


def test_inject_keeps_little_of_each_run(tmp_path):
    def peak_mb(stacks):
        output = tmp_path / "report.json"
        cost = cost_of(REFAUDIT, "inject", "--jobs=2", "--timeout=200", "--format=json", "--output", output, "--",
                       many_stacks_program(), stacks)
        assert len(json.loads(output.read_text())["findings"]) == stacks - 1
        return cost.peak_mb

    assert peak_mb(300) - peak_mb(30) < 10


def test_inject_reports_the_same_whichever_run_ends_first(tmp_path):
    def finding(jobs, *arguments):
        program = build("programs/first_failure_ends_last.c", tiny_loader())
        [found] = refaudit_json("inject", [f"--jobs={jobs}", "--timeout=200"], [program, *arguments],
                                env=SPOIL_FREED_MEMORY).findings
        return found["stack"], found["holder"]["by"], [failure["fail_at"] for failure in found["injected"]]

    stack, holder, failures = finding(1)
    assert (holder, len(failures)) == ("only_in_first_failure", 3)
    assert finding(2, tmp_path / "third has failed") == (stack, holder, failures)


def test_each_module_costs_a_few_passes_over_the_others(tmp_path):
    """The dynamic linker makes such passes too, at each dlopen and dlclose."""
    modules = 300
    write_modules(tmp_path, modules)
    counter = build("programs/counts_listed_objects.c", *SHARED)
    program = build(MANY_MODULES, "-Wl,--no-as-needed", counter, tiny_loader())
    result = audit(program, tmp_path, modules, modules)
    result.assert_clean()
    assert modules < int(result.stdout) < 5 * modules * modules


@pytest.mark.parametrize("has_build_id", [True, False])
@pytest.mark.parametrize("at_once", [1, 100])
def test_more_modules_than_open_files_all_have_lines(tmp_path, at_once, has_build_id):
    write_modules(tmp_path, 100, has_build_id)
    result = audit(many_modules_program(), ".", 100, at_once, cwd=tmp_path, env={"LEAK": 1},
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert result.brief() == [("leak", 100, "cl_event", line_of(MANY_MODULES))]
