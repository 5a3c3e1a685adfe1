"""However a process ends, and whatever goes wrong with the ledger."""
import os
import pty
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from support.harness import (LEVEL_ZERO, REFAUDIT, SYSTEM_PYTHON, audit, build, level_zero_env, line_of, preloaded,
                             report, run)

SOURCE = "programs/endings.c"
HELD = (3, "ze_event", line_of(SOURCE))


@pytest.fixture
def program(monkeypatch):
    for name, value in level_zero_env(TEST_DRIVER_LENIENT=1).items():
        monkeypatch.setenv(name, str(value))
    return build(SOURCE, LEVEL_ZERO)


@pytest.mark.parametrize("how, processes", [
    ("fork", 1), ("system", 1), ("fork-and-call", 2), ("fork-without-handlers", 2),
    ("fork-under-load", 21)])
def test_child_neither_reports_nor_changes_its_parents_handles(program, how, processes):
    result = audit(program, how)
    assert (result.brief(), len(result.processes)) == ([("leak", *HELD)], processes), result.stderr
    assert preloaded(program, how).stderr.count("leak: 3 ze_event") == 1


@pytest.mark.parametrize("how, status", [("_exit", 0), ("abort", 134)])
def test_abnormal_end(program, how, status):
    result = audit(program, how)
    assert (result.status, result.processes[0]["end"], result.brief()[0]) == (status, "abnormal", ("live", *HELD))


def test_exec_keeps_both_ledgers_of_one_pid(program):
    result = audit(program, "exec")
    assert len({process["pid"] for process in result.processes}) == 1
    assert sorted(process["end"] for process in result.processes) == ["abnormal", "exit"]
    assert {("leak", *HELD), ("live", *HELD)} <= set(result.brief())


def test_exit_while_other_threads_are_calling(program):
    for _ in range(10):
        done = preloaded(program, "busy-threads")
        assert (done.returncode, done.stdout) == (0, "finished\n")
        assert "leak: 3 ze_event" in done.stderr and "error" not in done.stderr, done.stderr


def test_closed_descriptors_changed_folder_and_cleared_environment(program, tmp_path):
    assert audit(program, "upset").brief()[0] == ("leak", *HELD)
    done = preloaded(program, "upset", options="ledger-dir=kept output=text", cwd=tmp_path)
    assert "leak: 3 ze_event" in (tmp_path / "text").read_text(), done.stderr
    assert report(tmp_path / "kept").totals["ze_event"]["created"] == 36003


def test_grandchild_that_outlives_the_command(program, tmp_path):
    result = audit("sh", "-c", f"{program} wait > out 2>&1 & until grep -q ready out; do :; done", cwd=tmp_path)
    os.kill(result.processes[0]["pid"], signal.SIGKILL)
    assert (result.status, result.processes[0]["end"], result.brief()[0]) == (0, "running", ("live", *HELD))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signal_is_passed_on_and_the_report_still_written(program, number):
    with subprocess.Popen([REFAUDIT, "run", "--", program, "wait"], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert "live: 3 ze_event" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_signal_arrives_once(send):
    script = ("import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [40]); print(flush=True); signal.sigwait([40]);"
              "print(signal.sigtimedwait([40], 0.5))")
    with subprocess.Popen([REFAUDIT, "run", "--", SYSTEM_PYTHON, "-c", script], stdout=subprocess.PIPE,
                          start_new_session=True) as process:
        process.stdout.readline()
        send(process.pid, 40)  # real-time signals queue, so a second one cannot merge with the first
        assert process.stdout.read() == b"None\n"


def test_hangup_reaches_the_command_when_refaudit_leads_the_session(program):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        os.execv(REFAUDIT, [REFAUDIT, "run", "timeout", "--foreground", "20", program, "wait"])
    read_until(terminal, b"ready")
    os.close(terminal)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGHUP


def test_report_after_timeout(program):
    done = run("timeout", 2, REFAUDIT, "run", "--", program, "wait")
    assert done.returncode == 124 and "live: 3 ze_event" in done.stderr


def read_until(descriptor, ending):
    text = b""
    while ending not in text:
        text += os.read(descriptor, 4096)
    return text.decode()


def test_terminal_stdin_and_ctrl_c(program):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execve(REFAUDIT, [REFAUDIT, "run", "sh", "-c",
                             f'read word; test -t 1 && echo "got $word"; exec {program} wait'],
                  {**os.environ, "TERM": "xterm", "NO_COLOR": ""})
    os.write(terminal, b"hello\n")
    assert "got hello" in read_until(terminal, b"ready")
    os.write(terminal, b"\x03")
    assert "\x1b[1;33mlive:" in read_until(terminal, b"calls checked")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 130


def test_24_processes_at_once_for_30_rounds():
    faulty, repaired = (build("cases/last_pool_missed.c", f"-DREPAIRED={n}", LEVEL_ZERO) for n in (0, 1))
    script = f"for r in $(seq 30); do for i in $(seq 8); do {faulty} & {repaired} & {repaired} & done; wait; done"
    result = audit("sh", "-c", script, env=level_zero_env())
    assert len(result.processes) == 720
    assert result.brief() == [("leak", 240, "ze_event_pool", line_of("cases/last_pool_missed.c"))]
    pools = result.totals["ze_event_pool"]
    assert (pools["created"], pools["released"], pools["live"]) == (720 * 7, 720 * 7 - 240, 240)
    assert result.totals["ze_event"]["created"] == result.totals["ze_event"]["released"] == 72000


def assert_unharmed_but_incomplete(result, cause):
    assert (result.stdout, result.verdict, result.status) == ("finished\n", "incomplete", 125), result.stderr
    assert cause in result.stderr and not result.errors


def test_ledger_at_its_cap(program):
    assert_unharmed_but_incomplete(audit(program, "grow", options=["--max-ledger=1"]), "size cap")


@pytest.mark.parametrize("blocks, cause", [(8, "could not be created"), (1024, "could not grow")])
def test_file_size_limit(program, blocks, cause):
    assert_unharmed_but_incomplete(audit("sh", "-c", f"ulimit -f {blocks}; exec {program} grow"), cause)


def test_address_space_limits(program):
    """Lowers the limit until the program cannot run even by itself."""
    verdicts = set()
    for kib in [200000, *range(48000, 0, -1000)]:
        command = ["sh", "-c", f"ulimit -v {kib}; exec {program} grow"]
        # The recorder needs room for its code and tables, and takes up to a sixteenth more.
        if run("sh", "-c", f"ulimit -v {kib * 15 // 16 - 3000}; exec {program} grow").returncode:
            break
        result = audit(*command)
        assert result.stdout == "finished\n", (kib, result.stderr)
        verdicts.add(result.verdict)
    assert verdicts == {"findings", "incomplete"}


@pytest.mark.parametrize("mount, cause", [("size=512k", "No space left"), ("ro", "Read-only")])
def test_full_or_read_only_disk(program, tmp_path, mount, cause):
    script = f'mount -t tmpfs -o {mount} none {tmp_path} && TMPDIR={tmp_path} exec "$@"'
    if run("unshare", "-rm", "sh", "-c", script, "sh", "true").returncode:
        pytest.skip("this machine allows no private mounts")
    done = run("unshare", "-rm", "sh", "-c", script, "sh", REFAUDIT, "run", "--", program, "grow")
    assert (done.stdout, done.returncode) == ("finished\n", 125)
    assert cause in done.stderr and "incomplete" in done.stderr


def test_preload_alone_says_when_it_has_no_ledger(program):
    done = preloaded(program, "return", options="ledger-dir=/proc/nowhere")
    assert (done.stdout, done.returncode) == ("finished\n", 0) and "incomplete" in done.stderr


def test_ledgers_are_private(program, tmp_path):
    audit("sh", "-c", f"umask 0; {program} return", options=["--ledger-dir", tmp_path])
    audit(program, "_exit")
    [ledger], [folder] = tmp_path.iterdir(), Path(os.environ["TMPDIR"]).iterdir()
    assert (stat.S_IMODE(ledger.stat().st_mode), stat.S_IMODE(folder.stat().st_mode)) == (0o600, 0o700)


def test_link_put_in_a_ledgers_place_is_not_followed(program, tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("untouched")
    with subprocess.Popen([REFAUDIT, "run", "--ledger-dir", tmp_path, "--", program, "pause-then-grow"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not list(tmp_path.glob("*.ledger")):
            time.sleep(0.01)
        [ledger] = tmp_path.glob("*.ledger")
        ledger.unlink()
        ledger.symlink_to(victim)
        output = process.communicate(b"\n")[0]
    assert (output, process.returncode, victim.read_text()) == (b"finished\n", 125, "untouched")
