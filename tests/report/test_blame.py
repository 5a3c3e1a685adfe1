"""Which acquire was never matched, and the evidence on show."""
from bench.measure_blame import measure_generated
from support.apis import program_and_env
from support.harness import audit, line_of


def audit_case(name, *options):
    program, env = program_and_env(f"cases/{name}")
    return audit(program, env=env, options=options)


def test_generated_programs():
    results = measure_generated(range(30))
    assert sum(first for first, _, _ in results) >= 28
    assert all(shown for _, shown, _ in results)


def test_balanced_pairs_show_only_when_verbose():
    assert "scheduler_start" not in audit_case("extra_retain_in_getter.c").stderr
    result = audit_case("extra_retain_in_getter.c", "--verbose")
    history = result.findings[0]["history"]
    assert sum(step["count"] for step in history if step["operation"] == "retain") == 7
    assert [step["site"]["function"] for step in history if step["unmatched"]] == ["native_context"]
    assert "scheduler_start" in result.stderr and "<- 1 unmatched" in result.stderr


def test_two_suspects_are_both_in_the_text():
    text = audit_case("two_suspects.c").stderr
    assert "the evidence is not clear" in text
    for mark in ("first", "second"):
        assert f"two_suspects.c:{line_of('cases/two_suspects.c', mark)} in share" in text


def test_trace_lists_each_operation_with_its_count(tmp_path):
    audit_case("two_suspects.c", "--trace", tmp_path / "trace", "--trace-type=cl_event")
    rows = [line.split("\t") for line in (tmp_path / "trace").read_text().splitlines()[1:]]
    assert [(row[3], row[6]) for row in rows] == [
        ("create", "1"), ("retain", "2"), ("retain", "3"), ("release", "2"), ("release", "1")]
    assert rows[1][8].endswith(f"two_suspects.c:{line_of('cases/two_suspects.c', 'first')} in share")
    assert [float(row[0]) for row in rows] == sorted(float(row[0]) for row in rows)


def test_released_at_exit_is_a_note():
    case = "freed_by_exit_handler.c"
    notes = [f for f in audit_case(case).report["findings"] if f["severity"] == "note"]
    assert [(f["kind"], f["count"]) for f in notes] == [("released-at-exit", 3000)]
    assert audit_case(case, "--fail-on=released-at-exit").status == 23
