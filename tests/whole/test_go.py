"""Go programs that call OpenCL through cgo, built by the `go` on the PATH."""
import os
import random
import shutil
import struct

import pytest

from support.harness import BUILD, REFAUDIT, TESTS, audit, line_of, need, refaudit_json, report, run

ROUNDS = int(os.environ.get("REFAUDIT_ROUNDS", "1"))
MAIN = "programs/go/main.go"
BUILDS = {"plain": [], "stripped": ["-ldflags=-s -w"], "pie": ["-buildmode=pie", "-trimpath", "-ldflags=-s -w"]}
IN_GO = {("main.direct", line_of(MAIN, "direct")): 500,
         ("main.first", line_of(MAIN, "first")): 60,
         ("main.second", line_of(MAIN, "second")): 30,
         ("main.worker", line_of(MAIN, "worker")): 100,
         ("main.inlined", line_of(MAIN, "inlined")): 20,
         ("main.calledBack", line_of(MAIN, "callback")): 20,
         ("main.calledFromThread", line_of(MAIN, "thread")): 20}
AFTER_MOVE = ("main.afterMove", line_of(MAIN, "moved"))
WITH_C_LINES = IN_GO | {("create_after_callback", line_of("programs/go/callbacks.c", "in C")): 4}


@pytest.fixture(scope="module")
def build_go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")

    def build(kind="plain"):
        run(need("go"), "build", "-o", folder / kind, *BUILDS[kind], ".", cwd=TESTS / "programs/go", check=True,
            env={"GOCACHE": BUILD / "tests/go-cache", "GOFLAGS": "-buildvcs=false", "GOPROXY": "off",
                 "CGO_ENABLED": 1, "CC": "gcc"})
        return folder / kind
    return build


def place(frame):
    return frame["function"], frame["line"]


def sites(findings):
    """A site that is split over two findings has the count of only one."""
    return {place(f["site"]): f["count"] for f in findings if f["type"] == "cl_mem"}


def stack_of(result, function):
    [stack] = [f["stack"] for f in result.findings if function in [frame["function"] for frame in f["stack"]]]
    return [place(frame) for frame in stack]


@pytest.mark.parametrize("kind", BUILDS)
def test_a_leak_fails_at_the_users_line_and_its_twin_is_clean(build_go, kind):
    program = build_go(kind)
    for _ in range(ROUNDS):
        result = audit(program, "leak")
        assert (result.status, result.stdout) == (23, "done\n"), result.stderr
        assert sites(result.errors) == (WITH_C_LINES if kind == "plain" else IN_GO | {AFTER_MOVE: 4})
        assert {f["stack_end"] for f in result.errors} == {"outermost"}
        assert AFTER_MOVE in stack_of(result, "main.afterMove")
        assert ("main.main", line_of(MAIN, "inlines")) in stack_of(result, "main.inlined")
        assert ("main.main", line_of(MAIN, "calls back")) in stack_of(result, "main.calledBack")
        twin = audit(program, "repaired")
        twin.assert_clean()
        assert (twin.findings, twin.stdout) == ([], "done\n")


def test_through_a_shell_and_with_remembered_stacks_trusted(build_go):
    command = ["sh", "-c", '"$0" "$1"; echo after', build_go()]
    result = refaudit_json("run", [], [*command, "leak"])
    assert (result.status, sites(result.errors)) == (23, WITH_C_LINES), result.stderr
    refaudit_json("run", [], [*command, "repaired"]).assert_clean()


@pytest.mark.parametrize("kind", ["plain", "stripped"])
def test_what_a_dependency_made_for_itself_is_no_leak(build_go, kind):
    result = audit(build_go(kind), "unclosed")
    assert (result.status, result.errors, result.totals["cl_context"]["live"]) == (0, [], 1), result.stderr
    assert [f["site"]["file"].rpartition("/vendor/")[2] for f in result.findings] == ["example.com/cl/cl.go"]


def test_a_panic_keeps_its_status_and_its_traceback(build_go):
    result = audit(build_go(), "panic")
    assert result.status == 2 and "panic: on purpose" in result.stderr and "main.main()" in result.stderr
    assert sites(result.findings) == WITH_C_LINES


def test_a_damaged_table_still_fails_the_gate_and_says_how_to_get_names(build_go, tmp_path):
    original, program, ledgers = build_go("stripped"), tmp_path / "program", tmp_path / "ledgers"
    shutil.copy2(original, program)
    run(REFAUDIT, "run", "--ledger-dir", ledgers, "--", program, "leak")
    whole = program.read_bytes()
    [start] = [at for magic in (0xfffffffa, 0xfffffff0, 0xfffffff1)
               if (at := whole.find(struct.pack("<I4B", magic, 0, 0, 1, 8))) >= 0]

    def report_with(contents):
        program.write_bytes(contents)
        shutil.copystat(original, program)
        result = report(ledgers)
        # Random damage can put a frame in the dependency's file, whose own handles are only warnings.
        assert (result.status, sum(f["count"] for f in result.findings)) == (23, 754), result.stderr
        return result

    unreadable = report_with(whole[:start] + b"\0" + whole[start + 1:])
    assert unreadable.errors == unreadable.findings and "build it without -s and -w" in unreadable.stdout
    for seed in range(5 * ROUNDS):
        chance, damaged = random.Random(seed), bytearray(whole)
        for _ in range(20000):
            damaged[start + chance.randrange(72, 300000)] = chance.randrange(256)
        report_with(damaged)
