"""top, diff, the Perfetto trace and the progress line."""
import contextlib
import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios

import pytest

from support.harness import OPENCL, RECORDER, REFAUDIT, SHARED, audit, build, line_of, report, run

SERVICE = "programs/leaking_service.c"


@pytest.fixture
def service():
    with subprocess.Popen([build(SERVICE, OPENCL)], env={**os.environ, "LD_PRELOAD": RECORDER},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        def serve():
            process.stdin.write(b"\n")
            assert process.stdout.read(1) == b"."
        process.serve = serve
        serve()
        yield process
        process.kill()


class Screen:
    def __init__(self, *arguments):
        self.master, self.terminal = pty.openpty()
        self.resize(30, 200)
        self.settings = termios.tcgetattr(self.terminal)
        self.process = subprocess.Popen(
            [str(word) for word in (REFAUDIT, *arguments)], stdin=self.terminal, stdout=self.terminal,
            stderr=self.terminal, start_new_session=True, env={**os.environ, "TERM": "xterm"},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, pattern):
        text = b""
        while not re.search(pattern, text.decode(errors="replace"), re.S):
            assert select.select([self.master], [], [], 30)[0] and len(text) < 500000, text[-2000:]
            text += os.read(self.master, 65536)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.terminal)


@pytest.mark.parametrize("ending", ["ctrl-c", "q", "terminated", "death", "exit"])
def test_top_leaves_the_terminal_as_it_was(service, ending):
    with contextlib.closing(Screen("top", "--interval=50", service.pid)) as screen:
        screen.expect(rf"\x1b\[7m +100 .*?cl_event .*?:{line_of(SERVICE)} in serve.*?called from main")
        assert termios.tcgetattr(screen.terminal) != screen.settings
        service.serve()
        screen.expect(r" 200 [^\n]*cl_event")
        os.write(screen.master, b"b")
        screen.expect(r"site[^\n]*\n[^\n]*2\.0 KiB")
        os.write(screen.master, b"\x1b[A")
        screen.expect("clCreateBuffer in serve")
        screen.resize(8, 40)
        screen.expect(r"\x1b\[8;1H")

        {"ctrl-c": lambda: os.write(screen.master, b"\x03"), "q": lambda: os.write(screen.master, b"q"),
         "terminated": screen.process.terminate, "death": service.kill, "exit": service.stdin.close}[ending]()
        screen.expect(r"\x1b\[\?7h\x1b\[\?25h\x1b\[\?1049l" + (".*has ended" if ending in ("death", "exit") else ""))
        assert screen.process.wait(30) == 0
        assert termios.tcgetattr(screen.terminal) == screen.settings
        assert ending in ("death", "exit") or service.poll() is None


def test_top_prints_snapshots_off_a_terminal(service):
    output = run(REFAUDIT, "top", "--interval=10", "--snapshots=3", os.environ["TMPDIR"]).stdout
    assert len(re.findall(r"^ +100 .*cl_event .* in serve$", output, re.M)) == 3 and "\x1b" not in output


def test_diff_of_a_service_at_two_moments(service, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(report(service.pid).report))
    service.serve()
    (tmp_path / "new.json").write_text(json.dumps(report(service.pid).report))
    lines = run(REFAUDIT, "diff", "old.json", "new.json", cwd=tmp_path, check=True).stdout.splitlines()
    assert re.fullmatch(rf"grew +\+100 cl_event \(live, 100 -> 200\) from .*:{line_of(SERVICE)} in serve", lines[0])
    assert lines[2] == "grew   +1.0 KiB at the peak of all memory (1.0 KiB -> 2.0 KiB)"
    assert lines[5:] == ["refaudit: 2 new or grown, 0 gone or shrunk; the peak of all memory grew by 1.0 KiB"]
    assert run(REFAUDIT, "diff", "old.json", service.pid, cwd=tmp_path).stdout.splitlines() == lines


def test_diff_of_a_fix(tmp_path):
    for repaired in (0, 1):
        audit(build("cases/overwritten_program.c", f"-DREPAIRED={repaired}", OPENCL),
              options=["--ledger-dir", tmp_path / str(repaired)])
    done = run(REFAUDIT, "diff", "--format=json", *(tmp_path / "0").iterdir(), tmp_path / "1")
    assert [(c["change"], c["old"], c["new"]) for c in json.loads(done.stdout)["changes"]] == [("gone", 4, 0)]
    assert run(REFAUDIT, "diff", tmp_path / "0", "/etc/passwd").returncode == 125


def test_chrome_trace_has_counter_tracks(tmp_path):
    audit(build("cases/over_budget.c", OPENCL), options=["--trace", tmp_path / "trace.json"])
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [e["args"]["live"] for e in events if (e["ph"], e["name"]) == ("C", "cl_event")] == [
        *range(1, 131), *range(129, -1, -1)]
    assert sum(e["name"] == "clReleaseEvent" for e in events) == 130


def test_progress_line_after_a_second(tmp_path, monkeypatch):
    audit(build("programs/leak_events.c", OPENCL), options=["--ledger-dir", tmp_path])
    monkeypatch.setenv("LD_PRELOAD", str(build("programs/slow_disk.c", *SHARED)))
    with contextlib.closing(Screen("report", tmp_path)) as screen:
        screen.expect(r"reading ledger 1 of 1.*\r\x1b\[K.*leak:")
