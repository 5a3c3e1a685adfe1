"""Reports on processes that crashed, were killed, are still running, or ran elsewhere."""
import fcntl
import os
import random
import re
import shutil
import time
from pathlib import Path

import pytest

from support.churn import THREADS, churning, own_counts
from support.harness import LEVEL_ZERO, OPENCL, TESTS, audit, build, level_zero_env, line_of, report, run

SOURCE = "programs/leak_events.c"


def test_sigkill_at_200_random_instants(tmp_path):
    chance = random.Random(1)
    for _ in range(200):
        with churning(tmp_path):
            time.sleep(chance.uniform(0, 0.02))
        [ledger] = Path(os.environ["TMPDIR"]).iterdir()
        result = report(ledger)
        ledger.unlink()
        assert (result.verdict, result.processes[0]["end"]) == ("findings", "abnormal"), result.stdout
        created, destroyed = own_counts(tmp_path)
        total = result.totals.get("ze_event", {"created": 0, "released": 0, "live": 0})
        assert 0 <= total["created"] - created <= THREADS
        assert 0 <= total["released"] - destroyed <= THREADS
        assert abs(total["live"] - (created - destroyed)) <= THREADS


def test_report_by_pid_while_running_and_after(tmp_path):
    with churning(tmp_path) as process:
        while own_counts(tmp_path)[0] < 1000:
            time.sleep(0.01)
        for _ in range(20):
            result = report(process.pid)
            assert (result.status, result.processes[0]["end"]) == (0, "running"), result.stdout
            assert result.findings[0]["kind"] == "live"
            assert result.findings[0]["site"]["line"] == line_of("programs/churn.c")
        assert process.poll() is None
    assert report(process.pid).processes[0]["end"] == "abnormal"


def test_run_keeps_the_ledger_of_a_crash_and_says_where():
    result = audit(build("programs/endings.c", LEVEL_ZERO), "abort", env=level_zero_env(TEST_DRIVER_LENIENT=1))
    assert (result.status, result.processes[0]["end"], result.findings[0]["kind"]) == (134, "abnormal", "live")
    folder = re.search(r"refaudit report (\S+)", result.stderr).group(1)
    assert report(folder).brief() == result.brief()


def test_misuse_is_reported_when_the_command_is_killed_afterwards():
    result = audit("sh", "-c", f"{build('cases/stale_arguments.c', OPENCL)}; kill -9 $$")
    assert (result.status, result.findings[0]["kind"]) == (137, "use-after-release")


@pytest.fixture(params=["-Wl,--build-id", "-Wl,--build-id=none"])
def recorded(request, tmp_path):
    """A program, and the folder with its ledger."""
    program = tmp_path / "bin" / "app"
    program.parent.mkdir()
    shutil.copy(build(SOURCE, request.param, OPENCL), program)
    audit(program, options=["--ledger-dir", tmp_path / "ledgers"])
    return program, tmp_path / "ledgers"


def test_rebuilt_binary_is_never_given_wrong_lines(recorded):
    program, ledgers = recorded
    run("gcc", "-g", "-O1", f"-I{TESTS}/include", TESTS / SOURCE, "-o", program, OPENCL, check=True)
    result = report(ledgers)
    site = result.findings[0]["site"]
    assert (site["line"], site["function"], site["module"]) == (None, None, str(program))
    assert "has been rebuilt" in result.stdout


def test_binaries_from_another_machine(recorded, tmp_path):
    program, ledgers = recorded
    copy = tmp_path / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    program.rename(copy)
    assert "--sysroot" in report(ledgers).stdout
    for option in (["--sysroot", tmp_path / "root"], ["--debug-dir", copy.parent]):
        assert report(ledgers, options=option).findings[0]["site"]["line"] == line_of(SOURCE)


def test_killed_process_is_not_running_though_its_ledger_is_still_locked(tmp_path):
    audit(build("cases/killed_while_hoarding.c", LEVEL_ZERO), options=["--ledger-dir", tmp_path], env=level_zero_env())
    with open(next(tmp_path.glob("*.ledger"))) as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        result = report(tmp_path)
    assert "died of SIGKILL" in result.stdout and "still running" not in result.stdout
