"""`report --holders` against running processes."""
import contextlib
import os
import struct
import subprocess

import pytest

from support.harness import OPENCL, REFAUDIT, build, recording, report, run
from support.searches import pauses_in

PAUSES_OFFSET = 216


@pytest.fixture
def serve(tmp_path):
    """Starts processes that hold 50 buffers until their input is closed, and must then exit normally."""
    started = []

    def start(shape="serves", options=""):
        env = {**os.environ, **recording(tmp_path)}
        env["REFAUDIT_RUN"] += options
        program = build("programs/paused.c", "-w", "-Wl,-z,now", OPENCL, "-lm")
        started.append(stack.enter_context(
            subprocess.Popen([program, shape, "50"], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)))
        assert started[-1].stdout.readline() == b"ready\n"
        return started[-1].pid

    with contextlib.ExitStack() as stack:
        yield start
    assert [process.returncode for process in started] == [0] * len(started)


def paths_of(result):
    return [(path["path"], path["count"]) for finding in result.report["findings"] if finding["type"] == "cl_mem"
            for path in finding["holder"]["paths"]]


def refusal(*operands, before=()):
    done = run(*before, REFAUDIT, "report", "--holders", *operands)
    assert (done.returncode, done.stdout) == (125, "")
    return done.stderr


def due_in(folder):
    [ledger] = folder.glob("*.ledger")
    return struct.unpack_from("<I", ledger.read_bytes(), PAUSES_OFFSET)[0]


def test_each_request_is_one_search_and_names_the_holder(serve, tmp_path):
    pid = serve()
    before = report(pid)
    assert (paths_of(before), pauses_in(tmp_path)) == ([], [])
    for count in (1, 2):
        result = report(pid, options=["--holders"])
        assert (paths_of(result), pauses_in(tmp_path)) == ([("results[]", 50)], ["request"] * count)
    assert "  held by: results[]\n" in result.stdout
    assert (result.verdict, result.brief()) == (before.verdict, before.brief())


def test_folder_asks_all_and_notes_those_that_cannot_answer(serve, tmp_path):
    serve(), serve()
    silent = serve(options=" scan-seconds=0")
    result = report(tmp_path, options=["--holders"])
    assert pauses_in(tmp_path) == ["request"] * 2
    assert f"process {silent} was not searched for holders: it was started with --scan-seconds 0" in result.stdout


def test_idle_process_is_not_left_with_the_request(serve, tmp_path):
    assert "next GPU call, and it made none in 3 seconds" in refusal(serve("idles"))
    assert due_in(tmp_path) == 0


def test_sandboxed_process_declines_and_lives(serve):
    assert "seccomp filter" in refusal(serve("serves-sandboxed"))


def test_ledger_that_cannot_be_written(serve, tmp_path):
    serve()
    [ledger] = tmp_path.glob("*.ledger")
    ledger.chmod(0o400)
    without_privilege = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert "its ledger cannot be written" in refusal(ledger, before=without_privilege)


def test_older_recorder_left_those_words_as_zeros(serve, tmp_path):
    pid = serve()
    [ledger] = tmp_path.glob("*.ledger")
    with ledger.open("r+b") as file:
        file.seek(PAUSES_OFFSET)
        file.write(bytes(16))
    assert "older recorder" in refusal(pid)
    assert due_in(tmp_path) == 0


def test_process_that_has_ended_cannot_be_asked(tmp_path):
    run(build("programs/leak_events.c", OPENCL), 1, env=recording(tmp_path), check=True)
    assert "needs a running process" in refusal(tmp_path)
