"""Bytes, peaks and refused calls in the formats for CI, in folded stacks and in `refaudit diff`."""
import json
import re

import pytest

from support.harness import OPENCL, REFAUDIT, audit, build, line_of, run

SOURCE = "programs/holds_memory.c"
MIB = 1 << 20
GATE = "--fail-on=exhaustion,hoard,limit"
SITUATIONS = {"exhaustion": ([], ["runs-out"], "results"), "backlog": ([], ["backlog"], "backlog"),
              "limit": (["--max-live=cl_mem=60MiB"], ["grows", 24], "results"),
              "no handle": ([], ["callbacks"], None)}


def write(folder, formats, options, arguments):
    folder.mkdir(exist_ok=True)
    outputs = [word for name in formats for word in (f"--format={name}", "--output", folder / name)]
    run(REFAUDIT, "run", GATE, *outputs, *options, build(SOURCE, OPENCL), *arguments)
    return {name: (folder / name).read_text() for name in formats}


@pytest.mark.parametrize("situation", ["exhaustion", "backlog", "limit"])
def test_ci_formats_point_at_the_line_to_fix(situation, tmp_path):
    options, arguments, mark = SITUATIONS[situation]
    outputs = write(tmp_path, ["sarif", "github", "junit", "memcheck"], options, arguments)
    line = line_of(SOURCE, mark)
    [result] = json.loads(outputs["sarif"])["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == line
    assert f",line={line}," in outputs["github"]
    assert re.search(rf'message="[^"]*, at \S+:{line} in \w+"', outputs["junit"])
    assert re.search(r"==     at .*:(\d+)\)", outputs["memcheck"])[1] == str(line)
    assert "possibly lost" in outputs["memcheck"].splitlines()[0]
    refusal = rf"clCreateBuffer of 60.0 MiB failed .*refused at \S+:{line_of(SOURCE, 'scratch')} "
    assert [bool(re.search(refusal, text)) for text in outputs.values()] == [situation == "exhaustion"] * 4


@pytest.mark.parametrize("situation", SITUATIONS)
def test_baseline_and_rules_accept_the_same_run(situation, tmp_path):
    options, arguments, mark = SITUATIONS[situation]
    outputs = write(tmp_path, ["baseline", "suppressions"], options, arguments)
    [entry] = [entry for entry in json.loads(outputs["baseline"])["findings"] if entry["severity"] != "note"]
    assert entry.get("backlog", False) == (situation == "backlog")
    assert (entry["type"] == "resources") == (situation == "no handle")
    if mark == "results":
        assert "<- results" in entry["held_by"]["source"]
        assert re.search(rf"^# held: .*:{line_of(SOURCE, mark)} ", outputs["suppressions"], re.M)
    for name in (None, *outputs):
        accepting = [f"--{name}", tmp_path / name] if name else []
        again = audit(build(SOURCE, OPENCL), *arguments, options=[GATE, *options, *accepting])
        assert again.report["gate_failed"] == (not name)


def test_folded_bytes_are_the_stacks_at_the_peak(tmp_path):
    lines = write(tmp_path, ["folded-bytes"], [], ["grows", 8])["folded-bytes"].splitlines()
    assert [re.fullmatch(r"cl_mem;.*;main .*:(\d+)\);clCreateBuffer (\d+)", line).groups() for line in lines] == [
        (str(line_of(SOURCE, "weights")), str(48 * MIB)), (str(line_of(SOURCE, "results")), str(8 * MIB))]
    done = run(REFAUDIT, "run", "--format=folded-bytes", "--output=-", "true")
    assert done.stdout == "" and "no peak of memory" in done.stderr


def diff(*operands):
    return json.loads(run(REFAUDIT, "diff", "--format=json", *operands, check=True).stdout)


def brief(change):
    return change["change"], change["old_bytes"], change["new_bytes"]


def test_diff_compares_peaks_of_ledgers_and_of_reports_alike(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for side, count in ((old, 2), (new, 10)):
        write(side, ["json", "baseline"], ["--ledger-dir", side], ["grows", count])
    result = diff(old, new)
    assert result == diff(old / "json", new / "json") == diff(old / "json", new)
    assert [(peak["type"], *brief(peak)) for peak in result["peaks"]] == [
        (name, "grew", 50 * MIB, 58 * MIB) for name in (None, "cl_mem")]
    for peak in result["peaks"]:
        assert [(line["site"]["line"], *brief(line)) for line in peak["lines"]] == [
            (line_of(SOURCE, "results"), "grew", 2 * MIB, 10 * MIB)]
    lines = run(REFAUDIT, "diff", new, old).stdout.splitlines()
    assert lines[0] == "shrank -8.0 MiB at the peak of all memory (58.0 MiB -> 50.0 MiB)"
    assert lines[1].startswith("  shrank -8.0 MiB of cl_mem (10.0 MiB -> 2.0 MiB) from clCreateBuffer at ")
    assert len(lines) == 4 and lines[3].endswith("; the peak of all memory shrank by 8.0 MiB")
    assert diff(new, new / "json")["peaks"] == diff(f"--min-count={9 * MIB}", old, new)["peaks"] == []
    assert (result["peaks_compared"], diff(old / "baseline", new)["peaks_compared"]) == (True, False)


def edited(folder, edit, arguments):
    """Returns a report that has been edited, and the report as it was."""
    report = json.loads(write(folder, ["json"], [], arguments)["json"])
    edit(report)
    (folder / "edited").write_text(json.dumps(report))
    return folder / "edited", folder / "json"


def test_what_an_older_report_lacks_is_no_change(tmp_path):
    def make_older(report):
        del report["peak"]
        [hoard] = report["findings"]
        assert hoard["bytes"]
        hoard["bytes"] = 0
    assert diff(*edited(tmp_path, make_older, ["batches"])) == {
        "schema": 1, "partial": False, "changes": [], "peaks_compared": False, "peaks": []}


def test_lines_that_moved_onto_each_other_are_no_change(tmp_path):
    def move(report):
        for line in report["peak"]["largest"]:
            line["site"]["line"] += line_of(SOURCE, "results") - line_of(SOURCE, "weights")
    assert diff(*edited(tmp_path, move, ["grows", 2]))["peaks"] == []


@pytest.mark.parametrize("unlisted_mib, expected", [(8, []), (3, [(None, 3 * MIB, 8 * MIB)])])
def test_line_that_one_side_does_not_list_is_shown_only_if_it_must_have_changed(tmp_path, unlisted_mib, expected):
    def drop_line(report):
        report["peak"]["largest"].pop()
        report["peak"]["bytes"] = (48 + unlisted_mib) * MIB
    peaks = diff(*edited(tmp_path, drop_line, ["grows", 8]))["peaks"]
    assert [(line["old_bytes"], line["old_bytes_at_most"], line["new_bytes"])
            for peak in peaks for line in peak["lines"]] == expected
