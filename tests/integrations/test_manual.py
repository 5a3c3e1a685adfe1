"""Runs the commands in the manual's `console` blocks, and compares their output with what the page shows.

A shown line of `...` stands for any lines. Process ids, times and charts may differ. While a background
command runs, so may every number, and a command that looks at it is repeated until it shows what the page does.
"""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from support.harness import REFAUDIT, ROOT, run

PAGES = ["getting-started.md", "running-out.md", "crashes.md", "slow-growth.md"]
PATIENCE_SECONDS = 120


def steps(page):
    """Each command of the page, with the output that is shown beneath it."""
    blocks = re.findall(r"^```console\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)
    return [step.split("\n", 1) for block in blocks for step in re.split(r"^\$ ", block, flags=re.M)[1:]]


def steady(text, is_live):
    """The text without what differs from run to run."""
    text = re.sub(r" +[▁-█]+( growing| plateau)?", "", text)
    text = re.sub(r"pid \d+|(?<=, )[\d.,]+ \w+(?= after its first)", "N", text)
    if is_live:
        text = re.sub(r" *\+?\d[\d.,]*( [KMG]iB| bytes)?", " N", text)
    return text


def matches(shown, printed, is_live=False):
    pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line)
                      for line in steady(shown, is_live).splitlines(keepends=True))
    return re.fullmatch(pattern, steady(printed, is_live))


@contextlib.contextmanager
def in_background(command, folder):
    """Gives the shell's `$!` for the command, and ends all of its processes afterwards."""
    with subprocess.Popen(["bash", "-c", f"{command} echo $!; wait"], cwd=folder, stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as shell:
        try:
            yield shell.stdout.readline().strip()
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.parametrize("page", PAGES)
def test_page_shows_what_its_commands_print(page, tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("PATH", str(REFAUDIT.parent), prepend=os.pathsep)
    assert len(steps(page)) >= 3
    status, job = 0, ""
    with contextlib.ExitStack() as jobs:
        for command, shown in steps(page):
            if command.endswith("&"):
                job = jobs.enter_context(in_background(command, folder))
                continue
            is_live = "$!" in command
            deadline = time.monotonic() + PATIENCE_SECONDS
            while True:
                done = run("bash", "-c", "exec 2>&1; " + command.replace("$?", str(status)).replace("$!", job),
                           cwd=folder)
                if matches(shown, done.stdout, is_live):
                    break
                assert is_live and time.monotonic() < deadline, f"$ {command}\n{done.stdout}"
                time.sleep(0.5)
            status = done.returncode
            assert shown or status == 0, command


def test_every_page_with_commands_is_run():
    assert {page.name for page in ROOT.glob("docs/*.md") if "```console" in page.read_text()} == set(PAGES)


def test_running_out_shows_the_exhaustion_that_is_checked_in_the_readme():
    shown = re.search(r"exhaustion: .*?help: [^\n]*", (ROOT / "docs/running-out.md").read_text(), re.S).group()
    assert shown in (ROOT / "README.md").read_text()


def test_readme_shows_the_hoard_of_the_example(tmp_path):
    shown = re.search(r"^hoard: .*?help: [^\n]*\n", (ROOT / "README.md").read_text(), re.S | re.M).group()
    run("cc", "-g", "service.c", "-o", tmp_path / "service", "-lOpenCL", cwd=ROOT / "examples", check=True)
    done = run(REFAUDIT, "run", "--", tmp_path / "service", input="\n" * 2000, cwd=ROOT / "examples")
    # The search for the holder has a time limit, so that line is checked with `--holders` in slow-growth.md.
    assert matches(shown.replace("  held by: results[]\n", "...\n") + "...\n", done.stderr), done.stderr
