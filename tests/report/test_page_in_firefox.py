"""The page's filters and charts give the same numbers in Firefox as in Chromium, where test_page.py checks them."""
from support.browser import READ_PAGE, sample_run
from support.firefox import open_firefox
from support.harness import REFAUDIT, run

CHOOSE = """
const [id, value] = arguments, control = document.getElementById(id);
if (control.tagName !== "SELECT") return control.click();
control.value = value;
control.dispatchEvent(new Event("change", {bubbles: true}));
"""
# For each chart: its points, and what its table reads at the start and after each of three steps to the right.
READ_CHARTS = """
return [...document.querySelectorAll("canvas")].map((canvas) => ({
  points: window.Chart.getChart(canvas).data.datasets.map((set) => set.data.map(({x, y}) => [x.toFixed(6), y])),
  readings: ["Home", "ArrowRight", "ArrowRight", "ArrowRight"].map((key) => {
    canvas.dispatchEvent(new KeyboardEvent("keydown", {key}));
    return canvas.closest("section").querySelector("table").textContent;
  })}));
"""


def states_under_each_choice(browser, address):
    browser.get(address)
    choices = [(menu, value) for menu in ("type", "kind", "process") for value in browser.execute_script(
        f"return [...document.getElementById('{menu}').options].map((option) => option.value).reverse()")]
    states = {}
    for choice in [*choices, ("everything", ""), ("in-bytes", ""), ("at-peak", ""), ("type", "cl_mem")]:
        browser.execute_script(CHOOSE, *choice)
        states[len(states), choice] = browser.execute_script(READ_PAGE), browser.execute_script(READ_CHARTS)
    return states


def test_filters_and_charts_agree_with_chromium(browser, tmp_path):
    arguments, env = sample_run("suite", tmp_path)
    page = tmp_path / "page.html"
    run(REFAUDIT, "run", "--format=html", "--output", page, "--verbose", *arguments, env=env)
    expected = states_under_each_choice(browser, page.as_uri())
    with open_firefox(tmp_path / "profile") as firefox:
        found = states_under_each_choice(firefox, page.as_uri())
    assert len({str(charts) for _, charts in expected.values()}) > 25
    assert list(found) == list(expected) and [step for step in expected if found[step] != expected[step]] == []
