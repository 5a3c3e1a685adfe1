"""Options, exit statuses, and LD_PRELOAD without `refaudit run`."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.harness import (OPENCL, RECORDER, REFAUDIT, ROOT, SHARED, audit, build, line_of,
                             preloaded, report, run)

pytestmark = pytest.mark.quick
SOURCE = "programs/leak_events.c"


@pytest.fixture
def leaky():
    return build(SOURCE, OPENCL)


def leftovers():
    return list(Path(os.environ["TMPDIR"]).iterdir())


@pytest.mark.parametrize("arguments, status, named", [
    ([], 125, "missing command"),
    (["audit"], 125, "'audit'"),
    (["run"], 125, "needs a command"),
    (["run", "--colour", "--", "true"], 125, "'--colour'"),
    (["run", "--format", "xml", "--", "true"], 125, "'xml'"),
    (["run", "--output", "--", "true"], 125, "--output needs a value"),
    (["run", "--output", "/no/such/folder/x", "--", "true"], 125, "/no/such/folder/x"),
    (["run", "--exit-code", "256", "--", "true"], 125, "'256'"),
    (["run", "--min-count", "-1", "--", "true"], 125, "'-1'"),
    (["run", "--fail-on", "leak,leek", "--", "true"], 125, "'leek'"),
    (["run", "--max-live", "cl_evnt=3", "--", "true"], 125, "cl_evnt"),
    (["run", "--max-live", "cl_event", "--", "true"], 125, "TYPE=N"),
    (["run", "--ledger-dir", "/dev/null", "--", "true"], 125, "/dev/null"),
    (["run", "--", "no-such-program"], 127, "no-such-program"),
    (["run", "--", "/etc/passwd"], 126, "/etc/passwd"),
    (["report"], 125, "needs a ledger"),
    (["report", "--quarantine=1", "."], 125, "--quarantine"),
    (["report", "absent.ledger"], 125, "absent.ledger"),
    (["report", "/etc/passwd"], 125, "not a refaudit ledger"),
    (["report", "2147483647"], 125, "2147483647"),
])
def test_bad_input_gets_one_line(arguments, status, named):
    done = run(REFAUDIT, *arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (status, "", 1)
    assert named in done.stderr
    assert leftovers() == []


@pytest.mark.parametrize("options, arguments, status", [
    ([], [0], 0), ([], [1], 23), ([], [1, 7], 7), (["--exit-code=5"], [1], 5),
    (["--exit-code=0"], [1], 0), (["--fail-on=hoard"], [1], 0), (["--fail-on=warning"], [1], 23),
    (["--fail-on=none"], [1], 0), (["--min-count=3"], [2], 0), (["--min-count=3"], [3], 23),
    (["--require-calls"], [0], 0)])
def test_exit_status(leaky, options, arguments, status):
    result = audit(leaky, *arguments, options=options)
    assert (result.status, result.stdout) == (status, "done\n")
    assert leftovers() == []


def test_hidden_leak_is_not_called_clean(leaky):
    result = audit(leaky, 1, options=["--min-count=2"])
    assert (result.verdict, result.findings) == ("findings", []) and "no leaks" not in result.stderr


def test_no_call_is_never_clean():
    result = audit("true")
    assert (result.verdict, result.status, result.processes) == ("nothing-seen", 0, [])
    assert "no leaks" not in result.stderr
    assert audit("true", options=["--require-calls"]).status == 23


def test_options_after_the_command_are_its_own():
    assert run(REFAUDIT, "run", "echo", "--format", "--", "x").stdout == "--format -- x\n"


def test_kept_ledgers_give_the_same_report(leaky, tmp_path):
    folder = tmp_path / "it's: a \"new\"" / "folder"
    first = audit(leaky, 2, options=["--ledger-dir", folder])
    [ledger] = folder.iterdir()
    assert report(folder, ledger).report == first.report
    assert report(ledger).status == 23
    assert audit(leaky, 0, options=["--ledger-dir", folder]).verdict == "clean"


def test_preload_alone_prints_the_same_report(leaky):
    done = preloaded(leaky, 5)
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", audit(leaky, 5).stderr)
    assert leftovers() == []


@pytest.mark.parametrize("options, arguments, status", [
    ("exit-code=9", [1], 9), ("exit_code=9", [0], 0), ("verbose:EXIT-CODE=9", [1, 3], 3),
    (" min-count=2  exit-code=9 ", [1], 0)])
def test_preload_changes_the_status_only_when_asked(leaky, options, arguments, status):
    done = preloaded(leaky, *arguments, options=options)
    assert (done.returncode, done.stdout) == (status, "done\n")


def test_preload_writes_files_where_the_program_started(leaky, tmp_path):
    preloaded(leaky, 2, options="format=json output='a b.json' ledger_dir=kept", cwd=tmp_path)
    assert json.loads((tmp_path / "a b.json").read_text()) == report(tmp_path / "kept").report


def test_preload_with_a_bad_option_keeps_the_ledger(leaky):
    done = preloaded(leaky, options="colour=red")
    assert (done.returncode, done.stdout) == (0, "done\n")
    assert "unknown option 'colour'" in done.stderr
    [ledger] = leftovers()
    assert str(ledger) in done.stderr


def test_preload_reports_after_library_destructors():
    library = build("programs/late_library.c", *SHARED, OPENCL)
    done = preloaded(build("programs/empty.c", "-Wl,--no-as-needed", library))
    assert done.stderr.startswith("refaudit: no leaks")


def test_preload_without_the_reporter_prints_raw_frames(leaky, tmp_path):
    shutil.copy(RECORDER, tmp_path)
    done = preloaded(leaky, 3, env={"LD_PRELOAD": tmp_path / RECORDER.name})
    assert "3 cl_event never released" in done.stderr and f"{leaky}+0x" in done.stderr
    [ledger] = leftovers()
    assert f"refaudit report {ledger}" in done.stderr
    assert report(ledger).brief() == [("leak", 3, "cl_event", line_of(SOURCE))]


@pytest.mark.parametrize("command, heading, option", [
    ("run", "Deciding what fails the run", "require-calls"), ("report", "Finding the cause", "holders"),
    ("top", "Watching a running program", "interval"), ("diff", "Writing the report", "format"),
    ("inject", "Making calls fail", "jobs")])
def test_help_of_a_command_groups_its_options_by_task(command, heading, option):
    printed = run(REFAUDIT, command, "--help").stdout
    groups = re.findall(r"^([A-Z].*):\n((?:  .*\n)*)", printed, re.M)
    assert len(dict(groups)) == len(groups) > 2 and f"  --{option} " in dict(groups)[heading]
    assert all(lines.startswith("  --") and len(max(lines.splitlines(), key=len)) <= 100 for _, lines in groups)
    assert sum(lines.count("  --") for _, lines in groups) == printed.count("\n  --")
    headings = re.findall(r"^\.SS (.*)", (ROOT / "docs/refaudit.1").read_text(), re.M)
    assert list(dict(groups)) == [known for known in headings if known in dict(groups)]


@pytest.mark.parametrize("command, operands", [("top", ["1"]), ("diff", ["a", "b"])])
def test_help_of_a_command_lists_the_formats_that_it_writes(command, operands):
    def listed(*words):
        return re.search(r"^formats: (.*)", run(REFAUDIT, *words, "--help").stdout, re.M).group(1).split(", ")

    assert listed(command) == [name for name in listed()
                               if f"not {name}" not in run(REFAUDIT, command, "--format", name, *operands).stderr]


def test_help_and_man_page_list_every_option():
    declared = re.findall(r'X\(\w+, "([\w-]+)"', (ROOT / "common/option_table.h").read_text())
    manual = (ROOT / "docs/refaudit.1").read_text().replace("\\-", "-")
    assert re.findall(r"^  --([\w-]+) ", run(REFAUDIT, "--help").stdout, re.M) == declared
    assert re.findall(r'^\.TP\n\.BI? "?--([\w-]+)', manual, re.M) == declared + ["help", "version"]
    assert re.fullmatch(r"refaudit \d+\.\d+\.\d+\n", run(REFAUDIT, "--version").stdout)
