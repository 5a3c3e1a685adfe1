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

from api_table import HANDLE_FLAGS, HANDLE_VERBS, KEYWORDS, OTHER_ROLES, POSITION_ROLES, TYPE_FLAGS
from support.apis import program_and_env
from support.harness import OPENCL, QUICK_BUILD, REFAUDIT, ROOT, TESTS, build, run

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


def follow(page, folder, monkeypatch, env=None):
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
                           cwd=folder, env=env)
                if matches(shown, done.stdout, is_live):
                    break
                assert is_live and time.monotonic() < deadline, f"$ {command}\n{done.stdout}"
                time.sleep(0.5)
            status = done.returncode
            assert shown or status == 0, command


@pytest.mark.parametrize("page", PAGES)
def test_page_shows_what_its_commands_print(page, tmp_path, monkeypatch):
    follow(page, shutil.copytree(ROOT / "examples", tmp_path / "examples"), monkeypatch)


def test_function_can_be_added_to_a_table_as_its_page_shows(tmp_path, monkeypatch):
    for folder in ("common", "examples", "include", "interpose", "report", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "Makefile", tmp_path)
    follow("tables.md", tmp_path, monkeypatch, QUICK_BUILD | {"BUILD": None})


def test_tables_page_explains_every_word_that_the_parser_knows():
    parser = (ROOT / "scripts/api_table.py").read_text()
    keywords = re.findall(r'"([\w-]+)"', "".join(re.findall(r"if keyword (?:==|in) (.*):", parser)))
    words = {*KEYWORDS, *HANDLE_VERBS, *HANDLE_FLAGS, *POSITION_ROLES, *OTHER_ROLES, *TYPE_FLAGS}
    explained = re.findall(r"(?:`|^)([\w-]+)(?=[` ])", (ROOT / "docs/tables.md").read_text(), re.M)
    assert len(keywords) > 20 and set(keywords) <= KEYWORDS and words - set(explained) == set()


def test_every_link_to_a_section_finds_it():
    def sections(page):
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}

    links = [(page.parent / path if path else page, section) for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
             for path, section in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text())]
    assert len(links) > 20 and [(page.name, section) for page, section in links if section not in sections(page)] == []


def examples_of_findings():
    """Each program that findings.md links to, with its options and the report that follows the link."""
    page = (ROOT / "docs/findings.md").read_text()
    examples = re.findall(r"^(?:With `(.*)`, )?\[.*\(\.\./tests/(.*)\) gets this:\n\n```\n([^`]*)```", page, re.M)
    assert 2 * len(examples) == page.count("```")
    return [pytest.param(*example, id=example[1]) for example in examples]


def without_timed_lines(text):
    """Whether these lines appear depends on how fast the program and the search of its memory are."""
    return re.sub(r"^  (grew|held by): .*\n", "", text, flags=re.M)


@pytest.mark.parametrize("options, source, shown", examples_of_findings())
def test_example_of_a_finding_is_what_its_program_gets(options, source, shown):
    program, env = program_and_env(source)
    printed = run(REFAUDIT, "run", *options.split(), "--", program, cwd=TESTS / "cases", env=env).stderr
    assert matches(f"...\n{without_timed_lines(shown)}...\n",
                   without_timed_lines(printed.replace(str(TESTS), ".."))), printed


def test_readme_shows_the_report_of_the_demo():
    shown = re.search(r"^leak: 17.*?(?=```)", (ROOT / "README.md").read_text(), re.S | re.M).group()
    printed = run(REFAUDIT, "run", "--", build(ROOT / "examples/demo.c", OPENCL), cwd=ROOT).stderr
    assert matches(shown, printed), printed


def test_example_of_inject_is_what_its_program_gets():
    shown = re.search(r"^leak: if .*?(?=```)", (ROOT / "docs/inject.md").read_text(), re.S | re.M).group()
    program = build("error_paths/early_return.c", OPENCL)
    done = run(REFAUDIT, "inject", "--", program, cwd=TESTS / "error_paths")
    assert done.stderr.replace(str(program.parent), ".") == shown


def test_every_page_with_commands_is_run():
    with_commands = {page.name for page in ROOT.glob("docs/*.md") if "```console" in page.read_text()}
    assert with_commands == {*PAGES, "tables.md"}


def test_running_out_shows_the_exhaustion_that_is_checked_in_the_readme():
    shown = re.search(r"exhaustion: .*?help: [^\n]*", (ROOT / "docs/running-out.md").read_text(), re.S).group()
    assert shown in (ROOT / "README.md").read_text()


def test_readme_shows_the_hoard_of_the_example(tmp_path):
    shown = re.search(r"^hoard: .*?help: [^\n]*\n", (ROOT / "README.md").read_text(), re.S | re.M).group()
    run("cc", "-g", "service.c", "-o", tmp_path / "service", "-lOpenCL", cwd=ROOT / "examples", check=True)
    done = run(REFAUDIT, "run", "--", tmp_path / "service", input="\n" * 2000, cwd=ROOT / "examples")
    # The search for the holder has a time limit, so that line is checked with `--holders` in slow-growth.md.
    assert matches(shown.replace("  held by: results[]\n", "...\n") + "...\n", done.stderr), done.stderr
