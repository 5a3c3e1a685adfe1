"""A headless Chromium, and the runs whose pages are looked at."""
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from .apis import program_and_env
from .harness import LEVEL_ZERO, OPENCL, build, level_zero_env, need

READ_PAGE = """
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const texts = (selector, root) => all(selector, root).map((node) => node.textContent);
const rows = (id) => all(`#${id} tbody tr`).map((row) => texts("td", row));
all(".finding").forEach((view) => view.fill());
return {
  heading: texts("h1")[0], shown: texts("#shown")[0], menus: all("select").map((menu) => menu.value),
  findings: all(".finding").map((view) => ({id: view.dataset.id, title: texts("summary > b", view)[0],
                                            facts: texts(":scope > p", view), shares: texts(".share", view)})),
  types: rows("by-type"), sites: rows("by-site"), processes: rows("processes"),
  siteRemarks: texts("#by-site .left-out"), typeRemarks: texts("#by-type .left-out"), flameRemarks: texts("#flame p"),
  top: texts(".bar")[0], leaves: all("a.bar").map((bar) => [bar.hash, bar.textContent])};
"""


def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,900"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(need("chromedriver")), options=options)


def set_screen(browser, width, height):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                            {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})


def case(name, *flags):
    return program_and_env(f"cases/{name}.c", *flags)[0]


def sample_run(name, folder):
    """Returns refaudit's arguments after its formats, and variables."""
    env = level_zero_env(TEST_DRIVER_LENIENT=1)
    if name == "suite":
        cases = ["ring_hoard", "extra_retain_in_getter", "released_in_every_pass", "killed_while_hoarding",
                 "never_unmapped", "never_unmapped", "no_cleanup", "released_in_every_pass"]
        commands = [*map(case, cases), *(f"{build('programs/leak_events.c', OPENCL)} {n}" for n in range(12))]
        return ["--max-live=cl_event=5", "sh", "-c", "; ".join(map(str, commands))], env
    if name == "large":
        program = build("programs/many_sites.c", LEVEL_ZERO)
        return ["sh", "-c", f"for first in $(seq 2048 4 4044); do {program} $first 4; done"], env
    if name == "stripped":
        return [shutil.copy(case("extra_retain_in_getter", "-O2", "-s"), folder)], env
    return {"leak": [case("extra_retain_in_getter")], "hoard": [case("ring_hoard")],
            "killed": ["--max-live=ze_event=500", case("killed_while_hoarding")],
            "clean": [case("ring_hoard", "-DREPAIRED=1")]}[name], env
