"""The paths that hold handles, in each format, with ordinary and with hostile names."""
import json
import re
from xml.etree import ElementTree

import jsonschema
import pytest
from selenium.webdriver.common.by import By

from support.browser import open_browser
from support.harness import OPENCL, REFAUDIT, ROOT, audit, build, run
from support.hostile import NAME

SOURCE = "programs/held_four_ways.c"
FIRST = "a_name_that_is_as_long_as_any_text_that_a_test_might_want_to_put_in_its_place_later"
FORMATS = ["text", "json", "sarif", "junit", "github", "memcheck", "html", "baseline", "suppressions"]


def render(folder, program, *options):
    pairs = [word for name in FORMATS for word in ("--format", name, "--output", folder / f"out.{name}")]
    run(REFAUDIT, "run", *pairs, *options, "--", program, env={"GITHUB_STEP_SUMMARY": folder / "out.summary"})
    return {name: (folder / f"out.{name}").read_bytes().decode() for name in [*FORMATS, "summary"]}


@pytest.fixture
def hostile(tmp_path):
    program = tmp_path / "app"
    program.write_bytes(build(SOURCE, OPENCL).read_bytes().replace(FIRST.encode(), NAME.ljust(len(FIRST), b"_")))
    program.chmod(0o755)
    return program


def test_json_has_every_path_and_keeps_the_holder(tmp_path):
    report = json.loads(render(tmp_path, build(SOURCE, OPENCL))["json"])
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    holder = report["findings"][0]["holder"]
    assert [(path["path"], path["count"], path["cycle"]) for path in holder["paths"]] == [
        (f"{FIRST}[]", 40, False), ("second[]", 30, False), ("third[]", 20, False), ("fourth[]", 10, False)]
    assert (holder["state"], holder["searched"], holder["estimated"]) == ("held", 100, False) and holder["by"]


def test_text_has_three_lines_in_place_of_the_holder_unless_verbose(tmp_path):
    text = render(tmp_path, build(SOURCE, OPENCL))["text"]
    assert re.findall("  (?:held by|holder): (.*)", text) == [
        f"{FIRST}[]   (40 of 100)", "second[]   (30 of 100)", "third[]   (20 of 100; and 1 more path)"]
    assert "held by: fourth[]   (10 of 100)" in render(tmp_path, build(SOURCE, OPENCL), "--verbose")["text"]


def test_ci_formats_name_the_paths(tmp_path):
    outputs = render(tmp_path, build(SOURCE, OPENCL))
    for name in ("junit", "github", "memcheck"):
        assert "held by: second[]   (30 of 100)" in outputs[name], name
    assert "held by: second\\[\\]" in json.loads(outputs["sarif"])["runs"][0]["results"][0]["message"]["text"]
    assert "(40 of 100; and 3 more paths)" in outputs["summary"]


def test_paths_are_in_no_fingerprint_baseline_or_rule(tmp_path):
    outputs = render(tmp_path, build(SOURCE, OPENCL))
    unsearched = audit(build(SOURCE, OPENCL), options=["--scan-seconds=0"]).findings[0]
    assert unsearched["holder"]["paths"] == []
    assert unsearched["fingerprint"] == json.loads(outputs["json"])["findings"][0]["fingerprint"]
    assert "second" not in outputs["baseline"] + outputs["suppressions"]


def test_exhaustion_has_the_path_under_its_leading_line():
    result = audit(build("programs/runs_out.c", "-w", OPENCL), "cleans-up")
    assert re.search(r"<- fault\n  held by: .*results\[\].*\n  64.0 MiB in 1 cl_mem", result.stderr), result.stderr


def test_cycle_is_called_so():
    result = audit(build("programs/paths/cycle.cpp", "-O0", "-DREPAIRED=0", OPENCL))
    first = result.findings[0]["holder"]["paths"][0]
    assert first["cycle"] and first["lost"] and f"  lost in a cycle: {first['path']}" in result.stderr
    assert "holder:" not in result.stderr


def test_hostile_name_stays_text(tmp_path, hostile):
    outputs = render(tmp_path, hostile)
    for name in ("text", "json", "sarif", "junit", "github", "memcheck", "summary"):
        assert "onerror" in outputs[name], name
        assert not re.search("[\x00-\x09\x0b-\x1f]", outputs[name]), name
        assert not re.search(r"^\s*::error::forged", outputs[name], re.M), name
    assert "##[" not in outputs["text"] and "<img" not in outputs["summary"] + outputs["junit"]
    assert len(outputs["github"].splitlines()) == 2
    assert all(line.startswith("==") for line in outputs["memcheck"].splitlines())
    assert "</script><img" in ElementTree.fromstring(outputs["junit"].encode()).findtext(".//failure")
    assert json.loads(outputs["json"])["findings"][0]["holder"]["paths"][0]["path"].startswith("</script><img")


def test_page_shows_every_path_as_text(tmp_path, hostile):
    render(tmp_path, hostile)
    with open_browser() as browser:
        browser.get((tmp_path / "out.html").as_uri())
        facts = [node.text for node in browser.find_elements(By.CSS_SELECTOR, ".finding > p")]
        paths = [fact for fact in facts if fact.startswith("Held by: ")]
        assert len(paths) == 4 and paths[0].startswith("Held by: </script><img src=x")
        assert browser.find_elements(By.TAG_NAME, "img") == [] and browser.get_log("browser") == []
