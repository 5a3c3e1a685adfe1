"""What a reader of the HTML page could be misled by, or could fail to reach."""
import json
import re
import shlex

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from support.browser import set_screen
from support.harness import OPENCL, REFAUDIT, build, line_of, run

ROUTES = "programs/several_routes.c"
GREEN = "rgba(24, 117, 58, 1)"
# Returns how many numbers were looked at, and those of which a box around them shows only a part.
FIND_CUT_NUMBERS = """
const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), cut = [];
let seen = 0;
while (walker.nextNode()) {
  const node = walker.currentNode, box = node.parentElement.closest(".bar, .scrolls");
  if (!box || node.parentElement.closest(".name, .stack") || !node.parentElement.checkVisibility()) continue;
  for (const match of node.data.matchAll(/\\d[\\d,.]*/g)) {
    const range = new Range(), around = box.getBoundingClientRect();
    range.setStart(node, match.index);
    range.setEnd(node, match.index + match[0].length);
    const own = range.getBoundingClientRect();
    seen++;
    if (own.top < around.bottom - 2 && own.right > around.right) cut.push(node.data);
  }
}
return [seen, cut];
"""


@pytest.fixture
def show(browser, tmp_path):
    """Opens a run's page, and returns its JSON. Afterwards, checks that the page logged no error."""
    page, data = tmp_path / "page.html", tmp_path / "report.json"

    def open_page(*arguments, command="run", width=1200):
        run(REFAUDIT, command, "--format=html", "--output", page, "--format=json", "--output", data, *arguments)
        set_screen(browser, width, 650)
        browser.get(page.as_uri())
        return json.loads(data.read_text())

    yield open_page
    assert browser.get_log("browser") == []


def routes(*arguments):
    return [str(build(ROUTES, OPENCL)), *map(str, arguments)]


def texts(browser, selector):
    return [node.text for node in browser.find_elements(By.CSS_SELECTOR, selector)]


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def until(browser, condition):
    WebDriverWait(browser, 60, poll_frequency=0.05).until(lambda _: browser.execute_script(f"return {condition}"))


def badge(browser):
    node = find(browser, "#verdict")
    return node.text, node.value_of_css_property("background-color") == GREEN


def test_sections_that_ignore_a_filter_say_so(browser, show):
    show(*routes("a", 1500, 3))
    Select(find(browser, "#kind")).select_by_value("leak")
    assert all("Not filtered by kind" in find(browser, section).text for section in ("#by-type", "#processes"))
    Select(find(browser, "#type")).select_by_value("cl_event")
    assert find(browser, "#processes").text.count("Not filtered") == 1
    assert "Not filtered by type or kind" in find(browser, "#processes").text
    Select(find(browser, "#kind")).select_by_value("")
    assert "Not filtered" not in find(browser, "#by-type").text


def test_clean_run_offers_next_steps_that_work(browser, show):
    show(*routes("a", 5, 0))
    assert badge(browser) == ("clean", True)
    inject, budget = map(shlex.split, texts(browser, "#next pre"))
    assert inject == ["refaudit", "inject", "--", *routes("a", 5, 0)]
    assert budget[:5] == ["refaudit", "run", "--max-live", "cl_event=5", "--"]
    assert not show(*budget[2:])["gate_failed"]
    assert show(*budget[2:5], *routes("a", 6, 0))["gate_failed"]
    assert not find(browser, "#next").is_displayed()


def test_command_that_failed_is_not_shown_as_clean(browser, show):
    assert show(build("programs/leak_events.c", OPENCL), 0, 3)["verdict"] == "clean"
    assert badge(browser) == ("command failed", False)
    assert "The command ended with status 3" in find(browser, "header").text


def test_run_within_its_baseline_looks_passed_and_can_show_all(browser, show, tmp_path):
    old = tmp_path / "old.json"
    old.write_text(json.dumps(show(*routes("a", 0, 3))))
    assert badge(browser) == ("findings", False)
    show("--baseline", old, *routes("a", 0, 3))
    assert badge(browser) == ("passed", True)
    Select(find(browser, "#kind")).select_by_value("leak")
    find(browser, ".reset").click()
    until(browser, "!document.querySelector('#shown').textContent.includes('for kind')")
    assert texts(browser, ".finding .badge") == ["leak"]


def test_heading_and_list_are_reconciled_and_no_two_rows_read_the_same(browser, show):
    show("--max-live=cl_event=5", "--max-live=cl_context=0", "sh", "-c",
         f"{shlex.join(routes('a', 10, 0))}; {shlex.join(routes('b', 9, 0))}")
    rows = texts(browser, ".finding > summary")
    assert "2 limits exceeded" in find(browser, "h1").text
    assert len(set(rows)) == len(rows) == 3
    assert "The heading counts 2 sites. The list has 3 findings" in find(browser, "header").text
    assert sorted(map(int, re.findall(r"through \S+:(\d+) in main", "\n".join(rows)))) == [
        line_of(ROUTES, "route a"), line_of(ROUTES, "route b")]


def test_link_to_a_finding_takes_the_view_and_the_focus_there_also_when_it_is_current(browser, show):
    show(*routes("a", 0, 3))
    for _ in ("a new address", "the same address"):
        browser.execute_script("document.querySelector('a.bar').focus()")
        assert browser.execute_script("return scrollY") > 0
        ActionChains(browser).send_keys(Keys.ENTER).perform()
        until(browser, "scrollY === 0")
        assert browser.switch_to.active_element == find(browser, "#lead > details > summary")
        ActionChains(browser).send_keys(Keys.TAB).perform()
        assert browser.execute_script("return document.activeElement.matches('#lead details details summary')")


def test_small_leak_beside_a_large_hoard_can_be_reached_in_the_flame_graph(browser, show):
    show(*routes("a", 1500, 3))
    assert texts(browser, "a.bar") == ["hoard of cl_event: 1,500"]
    find(browser, "#flame .narrow-ones").click()
    assert texts(browser, "a.bar") == ["leak of cl_event: 3"]
    find(browser, ".way-back").click()
    assert texts(browser, ".bar")[0] == "all: 1,503"


def test_numbers_are_whole_in_a_narrow_window(browser, show):
    show(*routes("a", 1500, 700), width=360)
    seen, cut = browser.execute_script(FIND_CUT_NUMBERS)
    assert seen > 20 and cut == []
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


def test_injection_quotes_the_leaked_line_and_labels_its_command(browser, show):
    findings = show(build("error_paths/early_return.c", OPENCL), command="inject")["findings"]
    lead = find(browser, "#lead").text
    assert "MAKE(&pool[2])" not in findings[0]["source"] and findings[0]["source"] in lead
    assert f"To repeat it:\n{findings[0]['injected'][0]['command']}" in lead
    assert len(set(texts(browser, ".finding > summary"))) == len(findings) == 2
