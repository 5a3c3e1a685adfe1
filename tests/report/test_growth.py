"""A slow leak in a service that never exits, behind a helper that a cache shares."""
import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess

import pytest

from support.harness import OPENCL, REFAUDIT, build, line_of, report, run

SOURCE = "programs/cache_and_slow_leak.c"
CULPRIT = f"cache_and_slow_leak.c:{line_of(SOURCE)}"


@contextlib.contextmanager
def serving(program, folder):
    """Gives `refaudit run` itself, whose child has the ledger."""
    with subprocess.Popen([REFAUDIT, "run", "--ledger-dir", folder, "--", program, "20"], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            process.stdout.read(30)
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def service(tmp_path):
    with serving(build(SOURCE, OPENCL), tmp_path) as process:
        yield process


def test_report_leads_with_what_grows(service):
    result = report(service.pid)
    first = result.findings[0]
    assert first["via"]["line"] == line_of(SOURCE) and 2 < first["growth"] <= first["count"]
    assert [f["growth"] for f in result.findings if f["count"] > 250 and f["via"]["function"] != "serve_request"] == [0]
    assert CULPRIT in result.stdout.split("\n\n")[0] and "grew: by" in result.stdout


def test_since_sets_the_window(service):
    assert report(service.pid, options=["--since", "1h"]).findings[0]["via"]["function"] != "serve_request"
    assert "in the last 300 ms" in report(service.pid, options=["--since=300ms"]).stdout
    done = run(REFAUDIT, "report", "--since", "soon", service.pid)
    assert done.returncode == 125 and "such as 30s" in done.stderr


def test_top_ranks_by_growth_and_takes_suppressions(service, tmp_path):
    rows = run(REFAUDIT, "top", "--snapshots=1", service.pid).stdout.splitlines()[2:]
    assert CULPRIT in rows[0] and any("references)" in row for row in rows)
    (tmp_path / "rules").write_text("live:serve_request\n")
    for rules in (tmp_path / "rules", "/dev/stdin"):
        output = run(REFAUDIT, "top", "--snapshots=2", "--interval=10", "--suppressions", rules, service.pid,
                     input="live:serve_request\n").stdout
        assert output.count("refaudit top:") == 2 and "make_buffer" in output and "serve_request" not in output


def test_top_follows_an_edit_of_its_suppressions(service, tmp_path):
    (tmp_path / "rules").write_text("live:serve_request\n")
    (tmp_path / "edited").write_text("# nothing\n")
    with subprocess.Popen([REFAUDIT, "top", "--snapshots=1000", "--interval=10", "--suppressions", tmp_path / "rules",
                           str(service.pid)], stdout=subprocess.PIPE, text=True) as top:
        first = "".join(itertools.takewhile(str.strip, top.stdout))
        (tmp_path / "edited").rename(tmp_path / "rules")
        is_shown = any("serve_request" in line for line in top.stdout)
        top.kill()
    assert "make_buffer" in first and "serve_request" not in first and is_shown


def test_diff_names_the_caller_and_sees_references(service, tmp_path):
    before = report(service.pid).report
    (tmp_path / "before.json").write_text(json.dumps(before))
    [held] = [f["references"] for f in before["findings"] if f["call"] == "clRetainContext"]
    service.stdout.read(held)
    rows = run(REFAUDIT, "diff", tmp_path / "before.json", service.pid).stdout.splitlines()
    assert CULPRIT in rows[0] and any("references to cl_context" in row for row in rows)


def test_binary_that_has_changed_on_disk_is_named(tmp_path):
    program = shutil.copy(build(SOURCE, OPENCL), tmp_path / "service")
    with serving(program, tmp_path) as process:
        os.unlink(program)
        shutil.copy(build(SOURCE, "-O1", OPENCL), program)
        for command in (["top", "--snapshots=1"], ["report"], ["diff", process.pid]):
            done = run(REFAUDIT, *command, process.pid)
            assert "has been rebuilt" in done.stdout + done.stderr
