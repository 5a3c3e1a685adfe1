"""The program's descriptors are its own: refaudit neither writes to them nor holds them open."""
import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.harness import OPENCL, RECORDER, REFAUDIT, audit, build, preloaded, report, run

LEAK, REUSES = "programs/leak_events.c", "programs/reuses_streams.c"


def leftovers():
    return list(Path(os.environ["TMPDIR"]).iterdir())


@pytest.mark.parametrize("options", ["exit-code=9", "exit-code=9 output=-", "colour=red", "ledger-dir=/proc/nowhere"])
def test_report_never_lands_in_the_programs_file(options, tmp_path):
    done = preloaded(build(REUSES, OPENCL), "close", options=options, cwd=tmp_path)
    assert ((tmp_path / "data").read_text(), done.stdout, done.stderr) == ("mine", "", "")
    assert done.returncode == {"exit-code=9": 9, "exit-code=9 output=-": 125}.get(options, 0)
    assert [report(ledger).status for ledger in leftovers()] == [23] * ("nowhere" not in options)


def test_report_reaches_a_saved_copy_of_the_first_streams(tmp_path):
    done = preloaded(build(REUSES, OPENCL), "keep-copy", options="format=json output=- format=text", cwd=tmp_path)
    assert "leak: 1 cl_event" in done.stderr and json.loads(done.stdout)["verdict"] == "findings"
    assert ((tmp_path / "data").read_text(), leftovers()) == ("mine", [])


def test_report_reaches_the_file_that_stderr_was(tmp_path):
    run("sh", "-c", f"(echo earlier >&2; LD_PRELOAD={RECORDER} {build(REUSES, OPENCL)} close) 2>log", cwd=tmp_path)
    assert (tmp_path / "log").read_text().startswith("earlier\nleak: 1 cl_event")
    assert (tmp_path / "data").read_text() == "mine"


def test_run_lets_go_of_what_the_command_closes(tmp_path):
    reader, writer = os.pipe()
    script = f"import os, time; [os.close(n) for n in (0, 1, {writer})]; time.sleep(100)"
    with subprocess.Popen([REFAUDIT, "run", "python3", "-c", script], pass_fds=[writer], bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        os.close(writer)
        assert (process.stdout.read(), os.read(reader, 1), process.poll()) == (b"", b"", None)
        with pytest.raises(BrokenPipeError):
            process.stdin.write(bytes(1 << 20))
            process.stdin.write(b"more")
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/fd/7 7>&1"])
def test_run_keeps_the_descriptor_that_its_report_is_for(output):
    done = run("sh", "-c", f"{REFAUDIT} run --format json --output {output} -- true")
    assert json.loads(done.stdout)["verdict"] == "nothing-seen"


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize("events, status", [(0, 0), (1, 23)])
def test_run_with_closed_descriptors(closed, events, status, tmp_path):
    command = "sh -c 'for n in 0 1 2 3 4; do test -e /proc/$$/fd/$n && open=$open$n; done; echo $open >open'"
    run("sh", "-c", f"{command} {closed}; mv open native; {REFAUDIT} run -- {command} {closed}", cwd=tmp_path)
    assert (tmp_path / "open").read_text() == (tmp_path / "native").read_text()
    assert run("sh", "-c", f"{REFAUDIT} run -- {build(LEAK, OPENCL)} {events} {closed}").returncode == status
    assert len(leftovers()) == (events and "2" in closed)


def test_report_for_a_closed_stdout_is_an_error():
    done = run("sh", "-c", f"{REFAUDIT} run --output - -- true >&-")
    assert done.returncode == 125 and "cannot write -: Bad file descriptor" in done.stderr


def test_unreadable_ledger_is_kept():
    result = audit("sh", "-c", f"{build(LEAK, OPENCL)}; truncate -s 9000 $TMPDIR/*/*.ledger")
    [ledger] = leftovers()[0].iterdir()
    assert result.status == 125 and f"{ledger}: the ledger is truncated" in result.stderr


def test_preload_keeps_an_unreadable_ledger(tmp_path):
    script = ("import ctypes, glob, os; ctypes.CDLL('libOpenCL.so.1').clReleaseEvent(None);"
              "open(*glob.glob(os.environ['TMPDIR'] + '/*.ledger'), 'r+').write('damaged')")
    done = preloaded("/usr/bin/python3", "-c", script)
    [ledger] = leftovers()
    assert f"{ledger}: not a refaudit ledger" in done.stderr


def is_reporting(pid):
    """The report goes to a FIFO that nobody reads, and the kernel says when it waits there."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return "wait_for_partner" in Path(f"/proc/{pid}/wchan").read_text() or any(map(is_reporting, children))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("way", ["run", "preload"])
def test_slow_report_can_be_stopped(way, number, tmp_path):
    os.mkfifo(tmp_path / "unread")
    words = [REFAUDIT, "run"] if way == "run" else ["env", f"LD_PRELOAD={RECORDER}"]
    with subprocess.Popen([*words, build(LEAK, OPENCL)], text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          env={**os.environ, "REFAUDIT_OPTIONS": f"output={tmp_path}/unread"},
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        try:
            for _ in range(600):
                time.sleep(0.05)
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    if is_reporting(process.pid):
                        break
            process.send_signal(number)
            output, errors = process.communicate(timeout=20)
        finally:
            process.kill()
    [kept] = leftovers()
    assert output == "done\n" and "interrupted" in errors and f"refaudit report {kept}" in errors
    assert report(kept).status == 23
