"""Suppressions and baselines, as people really write and save them."""
import json
import re
import shutil

import pytest

from support.harness import OPENCL, REFAUDIT, TESTS, audit, build, need, report, run

pytestmark = pytest.mark.quick
SOURCE = "programs/leak_events.c"
SAMPLES = TESTS / "samples"
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
    "spaces": lambda text: "".join(f" \t{line}  \n\n" for line in text.splitlines()).encode(),
    "upper case": lambda text: re.sub("TRUE|FALSE|NULL", lambda word: word[0].lower(), text.upper()).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.fixture
def ledgers(tmp_path):
    audit(build(SOURCE, OPENCL), 3, options=["--ledger-dir", tmp_path / "ledgers"])
    return tmp_path / "ledgers"


def with_file(ledgers, option, content):
    path = ledgers.with_name("given")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return report(ledgers, options=[option, path])


@pytest.mark.parametrize("rule, matches", [
    ("leak:make_event", True), ("leak:^main$", True), ("leak:^ain", False), ("leak:mai$", False),
    ("leak:programs/*.c$", True), ("leak:libc.so", True), ("leak:clCreateUserEvent", True), ("*:*", True),
    ("hoard:main", False), ("leak:main type=cl_event max=3", True), ("leak : main  max = 2", False),
    ("leak:main type=cl_mem", False), ("leak:^main$ at=site", False), ("leak:main call=clRetainEvent", False),
    ("leak:main # why", True), ("leak:operator=", False)])
def test_rule(ledgers, rule, matches):
    result = with_file(ledgers, "--suppressions", rule)
    [finding] = result.report["findings"]
    assert (finding["suppressed"], finding["count"], result.status) == (matches, 3, 0 if matches else 23)
    assert ("1 suppressed" if matches else "unused suppression") in result.stdout


@pytest.mark.parametrize("how", SAVED_AS)
def test_files_as_people_save_them(ledgers, how):
    rules = "# old\nleak:make_event type=cl_event max=3\n"
    assert with_file(ledgers, "--suppressions", SAVED_AS[how](rules)).verdict == "clean"
    baseline = json.dumps(report(ledgers).report, indent=1)
    result = with_file(ledgers, "--baseline", SAVED_AS[how](baseline))
    assert (result.status, result.findings[0]["baseline"]) == (0, "known")


def test_baseline_reformatted_by_jq(ledgers):
    text = run(need("jq"), "-cS", ".", input=json.dumps(report(ledgers).report)).stdout
    assert with_file(ledgers, "--baseline", text).status == 0


@pytest.mark.parametrize("option, content, cause", [
    ("--suppressions", "leak:a\nleek:b", ":2: unknown kind 'leek'"),
    ("--suppressions", "\n\nmain", ":3: expected KIND:PATTERN"),
    ("--suppressions", "leak:", ":1: the pattern is empty"),
    ("--suppressions", "leak:a max=many", ":1: max needs a whole number"),
    ("--suppressions", "leak:a typ=cl_mem", ":1: 'typ=cl_mem' is not one of"),
    ("--suppressions", "leak:a type=event", ":1: unknown handle type"),
    ("--suppressions", "leak:ab\0", ": it is not a text file"),
    pytest.param("--suppressions", "#\n" * 600000, ": it is over the limit of 1 MiB", id="large"),
    ("--baseline", '{\n"schema": 1,\n]', ":3: not valid JSON"),
    ("--baseline", "[]", ": it is not a report"),
    ("--baseline", '{"schema": 2, "findings": []}', ": it has schema 2"),
    ("--baseline", '{"schema": 1, "findings": [{}]}', ": finding 1 needs a fingerprint"),
    pytest.param("--baseline", "[" * 100000, ":1: nested deeper than the limit of 32", id="deep")])
def test_mistake_stops_the_run_before_it_starts(tmp_path, option, content, cause):
    (tmp_path / "given").write_text(content)
    done = run(REFAUDIT, "run", option, "given", "--", "echo", "started", cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (125, "", 1)
    assert f"given{cause}" in done.stderr


def test_generated_rules_cover_this_leak_and_no_more(ledgers):
    rules = run(REFAUDIT, "report", "--gen-suppressions", ledgers).stdout
    assert with_file(ledgers, "--suppressions", rules).verdict == "clean"
    assert audit(build(SOURCE, OPENCL), 4, options=["--suppressions", ledgers.with_name("given")]).status == 23


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
@pytest.mark.parametrize("count, status, words", [
    (2, 0, "1 in the baseline"), (4, 23, "(was 3)"), (0, 0, "fixed: leak of 3 cl_event")])
def test_baseline_after_a_rebuild_elsewhere(ledgers, tmp_path, flags, count, status, words):
    (tmp_path / "old.json").write_text(json.dumps(report(ledgers).report))
    (tmp_path / "leak_events.c").write_text("\n" * 9 + (TESTS / SOURCE).read_text())
    result = audit(build(tmp_path / "leak_events.c", flags, OPENCL), count,
                   options=["--baseline", tmp_path / "old.json"])
    assert result.status == status and words in result.stderr


def test_new_leak_in_the_same_function_is_the_one_named(ledgers, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(report(ledgers).report))
    text = (TESTS / SOURCE).read_text().replace("    REQUIRE(NEW", "    NEW_EVENT(gpu); /* added */\n    REQUIRE(NEW")
    (tmp_path / "leak_events.c").write_text(text)
    result = audit(build(tmp_path / "leak_events.c", OPENCL), 3, options=["--baseline", tmp_path / "old.json"])
    assert [(f["baseline"], "added" in f["source"]) for f in result.findings] == [("new", True), ("known", False)]


def test_released_formats_still_open():
    result = report(SAMPLES / "ledgers")
    assert sorted((f["kind"], f["type"], f["count"]) for f in result.findings) == [
        ("early-release", "ze_event_pool", 1), ("leak", "cl_context", 1), ("over-release", "cl_context", 1)]
    assert [process["label"] for process in result.processes] == ["sample"] * 3
    program = build("cases/extra_retain_in_getter.c", OPENCL)
    assert audit(program, options=["--baseline", SAMPLES / "baselines/v1.json"]).findings[0]["baseline"] == "known"
    audit(program, options=["--suppressions", SAMPLES / "suppressions/v1.supp"]).assert_clean()


def test_a_thousand_ledgers_merge(ledgers):
    [ledger] = ledgers.iterdir()
    for number in range(999):
        shutil.copy(ledger, ledgers / f"{number}.ledger")
    result = report(ledgers)
    shutil.rmtree(ledgers)
    assert (len(result.processes), [f["count"] for f in result.findings]) == (1000, [3000])
