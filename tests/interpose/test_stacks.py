"""Remembered stacks are exact. audit() also compares each with a fresh unwind, in every test."""
import os
import platform

import pytest

from support.harness import OPENCL, SHARED, audit, build, need, run

SOURCE = "programs/awkward_stacks.c"
BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O2 -fno-omit-frame-pointer")]


def counts_by_stack(result):
    return sorted((f["count"], [frame["offset"] for frame in f["stack"]]) for f in result.findings)


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_awkward_stacks(compiler, flags):
    program = build(SOURCE, *flags.split(), "-w", OPENCL, compiler=need(compiler))
    verified = audit(program)
    assert verified.verdict == "findings", verified.stderr
    assert counts_by_stack(audit(program, options=["--verify-stacks=0"])) == counts_by_stack(verified)
    callers = [(f["stack"][1]["function"], f["count"]) for f in verified.findings]
    assert {("left_twin", 12), ("right_twin", 12), ("on_signal", 12)} <= set(callers)
    assert max(len(f["stack"]) for f in verified.findings) == 64


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_stacks_are_those_that_glibc_finds(compiler, flags):
    # Without lines, stacks through an unrolled loop stay apart.
    program = build(SOURCE, *flags.split(), "-w", "-g0", OPENCL, compiler=need(compiler))
    oracle = run(program, env={"LD_PRELOAD": build("programs/true_stacks.c", *SHARED)}, check=True)
    theirs = {tuple(map(int, line.split()[1:])) for line in oracle.stdout.splitlines()}
    ours = {tuple(frame["offset"] for frame in finding["stack"] if "tail_call" not in frame)
            for finding in audit(program, options=["--depth=62"]).findings}
    assert len(ours) > 60 and ours == theirs


@pytest.mark.skipif(platform.machine() != "x86_64", reason="written in its assembly")
def test_frames_with_unusual_missing_or_wrong_tables():
    result = audit(build("programs/odd_frames.c", OPENCL))
    assert sorted((f["count"], [frame["function"] for frame in f["stack"][1:3]]) for f in result.findings) == [
        (5, ["counted_from_rbx", "main"]), (5, ["with_wrong_table"]), (5, ["without_table", "main"])]


@pytest.mark.parametrize("depth", [1, 128])
def test_depth_is_adjustable(depth):
    result = audit(build(SOURCE, "-O0", "-w", OPENCL), options=[f"--depth={depth}"])
    assert max(len(f["stack"]) for f in result.findings) == min(depth, 105)


def test_plugin_reloaded_at_the_same_address():
    first, second = (build("programs/plugin.c", *SHARED, f"-DPADDING={size}", "-O1", OPENCL) for size in (16, 64))
    host = build("programs/plugin_host.c", "-Wl,--no-as-needed", OPENCL)
    result = audit(host, os.RTLD_NOW, 10, first, first, second, first)
    assert len(set(result.stdout.split()[1:])) == 1, "the plugins were meant to share an address"
    # Equal source lines make one finding, so the ledger's totals and every caller are checked.
    assert result.verdict == "findings" and result.totals["cl_event"]["live"] == 4 * 21
    assert {f["stack"][1]["function"] for f in result.findings if f["site"]["function"] == "plugin_run"} == {"main"}


def test_steady_work_keeps_a_steady_ledger():
    program = build("programs/crossing_threads.c", "-O1", OPENCL)
    audit(program, 2, 2, options=["--max-ledger=3", "--verify-stacks=0"]).assert_clean()
