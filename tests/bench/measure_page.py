"""usage: measure_page.py [FOLDER]. Times the page of a large report; with a folder, saves pictures of six there."""
import base64
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.browser import open_browser, sample_run, set_screen  # noqa: E402
from support.harness import REFAUDIT, run  # noqa: E402

PAINTED = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def write_page(name, folder):
    arguments, env = sample_run(name, folder)
    run(REFAUDIT, "run", "--format=html", "--output", folder / f"{name}.html", *arguments,
        env={**env, "TMPDIR": folder})
    return folder / f"{name}.html"


def seconds_until_painted(browser, action):
    start = time.perf_counter()
    action()
    browser.execute_async_script(PAINTED)
    return time.perf_counter() - start


def time_page(browser, page):
    def choose(menu, value):
        browser.execute_script(f"{menu}.value = '{value}'; filters.onchange()")
    actions = {"opens": lambda: browser.get(page.as_uri()), "shows one process": lambda: choose("process", 7),
               "shows all again": lambda: choose("process", ""), "shows one kind": lambda: choose("kind", "leak")}
    rounds = [browser.get("about:blank") or [seconds_until_painted(browser, action) for action in actions.values()]
              for _ in range(5)]
    print(f"2,000 findings from 500 processes, {page.stat().st_size / 1e6:.1f} MB:", "; ".join(
        f"{name} in {statistics.median(times):.2f} s" for name, times in zip(actions, zip(*rounds))))


def take_pictures(browser, page, folder):
    for look, width, scheme in (("light", 1366, "light"), ("dark", 1366, "dark"), ("narrow", 400, "light")):
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        set_screen(browser, width, 1300)
        browser.get(page.as_uri())
        browser.save_screenshot(str(folder / f"{page.stem}-{look}.png"))
    (folder / f"{page.stem}.pdf").write_bytes(base64.b64decode(browser.print_page()))


with tempfile.TemporaryDirectory() as scratch, open_browser() as chromium:
    time_page(chromium, write_page("large", Path(scratch)))
    for sample in ("leak", "hoard", "killed", "suite", "stripped", "clean") if sys.argv[1:] else ():
        take_pictures(chromium, write_page(sample, Path(scratch)), Path(sys.argv[1]))
