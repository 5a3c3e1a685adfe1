"""Each format against a real consumer, with ordinary and with hostile text."""
import json
import re

import jsonschema
import junitparser
import pytest

from support.harness import OPENCL, REFAUDIT, ROOT, build, line_of, run, toolchain
from support.hostile import hostile_command
from support.scale import tiny_loader

SOURCE = "programs/leak_events.c"
FORMATS = ["text", "json", "sarif", "junit", "github", "folded", "memcheck", "suppressions"]


def render(folder, *command, options=()):
    pairs = [word for name in FORMATS for word in ("--format", name, "--output", folder / name)]
    run(REFAUDIT, "run", *pairs, *options, "--", *command, cwd=ROOT / "tests",
        env={"GITHUB_STEP_SUMMARY": folder / "summary", "GITHUB_WORKSPACE": ROOT})
    return {name: (folder / name).read_bytes().decode() for name in [*FORMATS, "summary"]}


@pytest.fixture(params=["leak", "hostile", "misuse", "clean", "nothing"])
def outputs(request, tmp_path):
    command = {"leak": lambda: [build(SOURCE, OPENCL), 3], "hostile": lambda: hostile_command(tmp_path),
               "misuse": lambda: [build("cases/released_what_was_lent.c", OPENCL)],
               "clean": lambda: [build(SOURCE, OPENCL), 0], "nothing": lambda: ["true"]}[request.param]()
    return render(tmp_path, *command, options=["--verbose", "--quarantine=8"])


def test_json_and_junit_are_valid_and_agree(outputs):
    report = json.loads(outputs["json"])
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    [suite] = junitparser.JUnitXml.fromstring(outputs["junit"].encode())
    failures = [r for case in suite for r in case.result if isinstance(r, junitparser.Failure)]
    assert len(failures) == suite.failures == int(report["gate_failed"])


def test_sarif_passes_the_official_schema(outputs):
    schema = toolchain("sarif") / "package/lib/schemas/sarif-2.1.0-rtm.5.json"
    jsonschema.validate(json.loads(outputs["sarif"]), json.loads(schema.read_text()))


def test_each_format_names_the_line(tmp_path):
    outputs, line = render(tmp_path, build(SOURCE, OPENCL), 3), line_of(SOURCE)
    [result] = json.loads(outputs["sarif"])["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (f"tests/{SOURCE}", line)
    assert len(result["stacks"][0]["frames"]) > 2
    assert outputs["github"].startswith(f"::error file=tests/{SOURCE},line={line},title=refaudit leak::3 cl_event")
    assert outputs["folded"].endswith(f";make_event ({SOURCE}:{line});clCreateUserEvent 3\n")
    assert f"{SOURCE}:{line}" in outputs["junit"] and "| leak | 3 cl" in outputs["summary"]


def test_hostile_text_stays_text(tmp_path):
    command = hostile_command(tmp_path)
    outputs = render(tmp_path, *command, options=["--label", command[-1]])
    for name, text in outputs.items():
        assert not re.search("[\x00-\x09\x0b-\x1f]", text), name
        assert not re.search(r"^\s*::error::forged", text, re.M), name
    assert "##[" not in outputs["text"] and "<img" not in outputs["summary"] + outputs["junit"]
    assert len(outputs["github"].splitlines()) == 2 and len(outputs["folded"].splitlines()) == 1
    argument = json.loads(outputs["json"])["processes"][0]["command"][-1]
    assert argument == re.sub("[\udc80-\udcff]", "\ufffd", command[-1])
    assert run(REFAUDIT, "run", "--suppressions", tmp_path / "suppressions", "--", *command).returncode == 0


def test_sarif_stops_at_githubs_limit(tmp_path):
    (tmp_path / "many.c").write_text(
        '#include "opencl_setup.h"\n'
        + "".join(f"void {caller}(void) {{\n" + f"{call};\n" * 30 + "}\n" for caller, call in [
            ("inner", "clCreateUserEvent(0, 0)"), ("middle", "inner()"), ("outer", "middle()")])
        + "int main(void) { outer(); }\n")
    run(REFAUDIT, "run", "--depth=3", "--format=sarif", "--output", tmp_path / "out", "--",
        build(tmp_path / "many.c", tiny_loader()))
    [sarif] = json.loads((tmp_path / "out").read_text())["runs"]
    assert len(sarif["results"]) == 25000
    assert "first 25,000 of 27,000" in sarif["invocations"][0]["toolExecutionNotifications"][-1]["message"]["text"]
