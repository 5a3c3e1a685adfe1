"""The HTML page, in a real browser."""
import json

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from support.apis import program_and_env
from support.harness import LEVEL_ZERO, OPENCL, REFAUDIT, build, level_zero_env, need, run
from support.hostile import hostile_command


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,900"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(need("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens a command's page. Afterwards, checks that it logged nothing and fetched nothing."""
    page = tmp_path / "page.html"

    def open_page(*command, options=(), env=None):
        run(REFAUDIT, "run", "--format=html", "--output", page, *options, "--", *command, env=env)
        browser.get_log("performance")
        browser.get(page.as_uri())
        return page

    yield open_page
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
    assert requests - {"data:,"} == {page.as_uri()}


def texts(browser, selector):
    return [node.text for node in browser.find_elements(By.CSS_SELECTOR, selector)]


def test_filters_and_folding_by_keyboard(browser, show):
    programs = [build(f"cases/{name}.c", OPENCL) for name in ("ring_hoard", "extra_retain_in_getter")]
    show("sh", "-c", "{}; {}".format(*programs))
    assert texts(browser, "h1")[0].startswith("findings 1 leak, 1 hoard in 2 processes")
    assert "native_context" in texts(browser, "tr.unmatched")[0]
    for name, index, kinds in (("kind", 2, ["hoard"]), ("type", 2, ["leak"]), ("process", 1, ["hoard"])):
        choice = Select(browser.find_element(By.ID, name))
        choice.select_by_index(index)
        assert texts(browser, ".badge") == kinds
        choice.select_by_index(0)

    frames = browser.find_element(By.CSS_SELECTOR, ".finding ol")
    assert not frames.is_displayed()
    browser.find_element(By.CSS_SELECTOR, ".finding details summary").send_keys(Keys.ENTER)
    assert "in submit" in frames.text
    browser.find_elements(By.CSS_SELECTOR, "#flame button")[1].send_keys(Keys.ENTER)
    assert "in main: 4,096" in texts(browser, "#flame button")[0]


def test_budget_and_crash_are_drawn(browser, show):
    program, env = program_and_env("cases/killed_while_hoarding.c")
    show(program, options=["--max-live=ze_event=500"], env=env)
    assert texts(browser, "#by-type text.mark") == ["budget 500", "last activity before an abnormal end"]
    assert texts(browser, "#by-site li")[0].endswith("peak 2,000")


def test_hostile_names_stay_text(browser, show, tmp_path):
    show(*hostile_command(tmp_path))
    assert "</script><img src=x onerror=alert(1)>" in texts(browser, ".finding code")[0]
    assert browser.find_elements(By.TAG_NAME, "img") == []


def test_page_without_a_call(browser, show):
    show("true")
    assert texts(browser, "#verdict") == ["nothing-seen"]


def test_ten_thousand_findings_stay_small(browser, show):
    program = build("bench/loop.c", "-O2", "-DLEVEL_ZERO", LEVEL_ZERO)
    page = show(program, "create", 24, 10000, 1, 0, 200000, env=level_zero_env())
    assert page.stat().st_size < 5_000_000
    assert texts(browser, "#shown") == ["10,002 of 10,002 findings"]
    browser.find_element(By.ID, "more").click()
    assert len(browser.find_elements(By.CLASS_NAME, "finding")) == 100
