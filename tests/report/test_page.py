"""The HTML page, in a real browser, against the JSON report of the same run."""
import json
import re
from datetime import datetime, timezone

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from support.browser import READ_PAGE, case, sample_run, set_screen
from support.harness import LEVEL_ZERO, OPENCL, REFAUDIT, build, level_zero_env, line_of, run
from support.hostile import hostile_command

COUNTS_CALLS = {"use-after-release", "over-release", "early-release", "late-release"}


@pytest.fixture
def show(browser, tmp_path):
    """Opens a run's page, and returns its JSON. Afterwards, checks that it logged nothing and fetched nothing."""
    page, data = tmp_path / "page.html", tmp_path / "report.json"

    def open_page(arguments, env=None, command="run"):
        run(REFAUDIT, command, "--format=html", "--output", page, "--format=json", "--output", data, "--verbose",
            *arguments, env=env)
        browser.get_log("performance")
        set_screen(browser, 1366, 650)
        browser.get(page.as_uri())
        return json.loads(data.read_text())

    yield open_page
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
    assert requests - {"data:,", "about:blank"} == {page.as_uri()}


def texts(browser, selector):
    return [node.text for node in browser.find_elements(By.CSS_SELECTOR, selector)]


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def with_ids(report):
    seen = []
    for finding in report["findings"]:
        seen.append(finding["fingerprint"])
        rank = seen.count(finding["fingerprint"])
        yield finding["fingerprint"] + f"-{rank}" * (rank > 1), finding


def expected_findings(report, chosen, pids):
    for name, finding in with_ids(report):
        shares = [share for share in finding["processes"] if share["pid"] in pids]
        if shares and all(chosen.get(key) in (None, finding[key]) for key in ("type", "kind")) and (
                finding["severity"] != "note" or "kind" in chosen or "everything" in chosen):
            count = (max if finding["kind"] == "limit" else sum)(share["count"] for share in shares)
            yield name, {**finding, "count": count, "bytes": sum(s["bytes"] for s in shares), "shares": shares}


def check_finding(view, finding):
    is_whole = finding["shares"] == finding["processes"]
    size = finding["bytes"]
    if is_whole:
        assert view["title"] == finding["message"]
    elif finding["kind"] in COUNTS_CALLS:
        assert re.findall(r"\((\d+) calls\)", view["title"]) == [str(finding["count"])] * (finding["count"] > 1)
    else:
        assert view["title"].startswith(f"{finding['count']:,} {finding['type']} " + (
            f"({size / 1024:.1f} KiB)" if size >= 1024 else f"({size} bytes)" if size else ""))
    pins = ", ".join(f"{pin['count']:,} {pin['type']}" for pin in finding["pins"])
    assert not pins or f"Keeps alive{'' if is_whole else ', over all processes'}: {pins}" in view["facts"]
    counts = {str(share["pid"]): f"{share['count']:,}" for share in finding["shares"]}
    assert len(view["shares"]) == min(len(counts), 3)
    assert all(counts[re.search(r"pid (\d+)", text)[1]] == text.split()[0] for text in view["shares"])


def check_types(page, processes, chosen):
    totals = {}
    for total in (total for process in processes for total in process["totals"]):
        if chosen.get("type") in (None, total["type"]):
            live, peak, created = totals.get(total["type"], (0, 0, 0))
            totals[total["type"]] = live + total["live"], max(peak, total["peak"]), created + total["created"]
    assert page["types"] == [[name, *(f"{n:,}" for n in numbers)]
                             for name, numbers in sorted(totals.items(), key=lambda t: (-t[1][1], t[0]))[:6]]
    assert page["typeRemarks"] == [f"The 6 largest are drawn; {len(totals) - 6} more left out."] * (len(totals) > 6)


def check_sites_and_paths(page, findings):
    holding = {name: f for name, f in findings.items() if f["kind"] not in COUNTS_CALLS}
    counts = sorted((f["count"] for f in holding.values() if f["kind"] != "released-at-exit"), reverse=True)
    assert [row[2].split()[0] for row in page["sites"]] == [f"{count:,}" for count in counts[:6]]
    assert page["siteRemarks"] == [f"The 6 largest are drawn; {len(counts) - 6} more left out."] * (len(counts) > 6)
    held = [(f["type"], f["stack"]) for f in holding.values() if f["kind"] not in ("limit", "hoard")]
    drawn = {name: f for name, f in holding.items()
             if f["kind"] != "limit" and (f["kind"] != "hoard" or (f["type"], f["stack"]) not in held)} or holding
    assert page.get("top") == (f"all: {sum(f['count'] for f in drawn.values()):,}" if drawn else None)
    for address, text in page["leaves"]:
        assert text.endswith(f": {drawn[address.partition('finding=')[2]]['count']:,}")
    left_out = sum(int(re.search(r"\d+", remark)[0]) for remark in page["flameRemarks"])
    assert len(page["leaves"]) + left_out == len(findings)


def check_page(browser, report, chosen):
    page = browser.execute_script(READ_PAGE)
    processes = [report["processes"][int(chosen["process"])]] if "process" in chosen else report["processes"]
    findings = dict(expected_findings(report, chosen, {process["pid"] for process in processes}))
    assert page["menus"] == [chosen.get(key, "") for key in ("type", "kind", "process")]
    assert f"{sum(process['calls'] for process in report['processes']):,} calls checked" in page["heading"]
    assert page["shown"].startswith(f"{len(findings)} of {len(report['findings'])} findings")
    assert sorted(view["id"] for view in page["findings"]) == sorted(findings)
    for view in page["findings"]:
        check_finding(view, findings[view["id"]])
    check_types(page, processes, chosen)
    check_sites_and_paths(page, findings)
    assert {re.search(r"pid (\d+)", row[0])[1]: row[1:3] for row in page["processes"]} == {
        str(p["pid"]): [f"{p['calls']:,}", f"{p['duration_ms']} ms" if p["duration_ms"] < 1000
                        else f"{p['duration_ms'] / 1000:g} s"] for p in processes}


def test_every_number_under_each_filter_after_a_reload_and_after_back(browser, show, tmp_path):
    report = show(*sample_run("suite", tmp_path))
    assert len(report["processes"]) == 20
    check_page(browser, report, {})
    for menu in ("type", "kind", "process"):
        for value in browser.execute_script(f"return [...{menu}.options].slice(1).map((option) => option.value)"):
            Select(find(browser, f"#{menu}")).select_by_value(value)
            check_page(browser, report, {menu: value})
            browser.refresh()
            check_page(browser, report, {menu: value})
        browser.get("about:blank")
        browser.back()
        check_page(browser, report, {menu: value})
        Select(find(browser, f"#{menu}")).select_by_value("")
    Select(find(browser, "#process")).select_by_value("0")
    Select(find(browser, "#kind")).select_by_value("leak")
    find(browser, "#everything").click()
    check_page(browser, report, {"process": "0", "kind": "leak", "everything": "1"})
    browser.back()
    browser.back()
    check_page(browser, report, {"process": "0"})


@pytest.mark.parametrize("name", ["leak", "hoard", "killed", "suite", "stripped"])
def test_finding_and_repair_are_on_the_first_screen(browser, show, name, tmp_path):
    report = show(*sample_run(name, tmp_path))
    for width in (1366, 400):
        set_screen(browser, width, 650)
        browser.refresh()
        repair = find(browser, "#lead .help")
        assert repair.text == f"Repair: {report['findings'][0]['help']}"
        assert repair.rect["y"] + repair.rect["height"] < 650
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
        assert browser.execute_script("""return [...document.querySelectorAll("td, th")].every(
            (cell) => getComputedStyle(cell).overflowWrap === "normal")""")


def test_bar_counts_handles_once_that_are_both_hoarded_and_leaked(browser, show):
    report = show([build("programs/hoards_and_leaks.c", OPENCL), "1500", "400"], {})
    assert [(f["kind"], f["count"]) for f in report["findings"]] == [("leak", 400), ("hoard", 1500)]
    assert texts(browser, ".bar")[0] == "all: 400"


def test_what_holds_for_all_processes_says_so_under_one(browser, show):
    program = build("programs/hoards_and_leaks.c", OPENCL)
    show(["sh", "-c", f"{program} 999 999; {program} 1 1"], {})
    assert texts(browser, ".tag") == ["growing"]
    Select(find(browser, "#process")).select_by_value("1")
    assert texts(browser, ".tag") == ["growing, over all processes"]


def test_death_and_budget(browser, show, tmp_path):
    [process] = show(*sample_run("killed", tmp_path))["processes"]
    assert process["signal"] == "SIGKILL"
    assert f"killed_while_hoarding (pid {process['pid']}) died of SIGKILL, {process['duration_ms']} ms" in find(
        browser, "h1").text
    Select(find(browser, "#kind")).select_by_value("limit")
    assert texts(browser, ".bar")[0] == "all: 2,000"


def test_readout_by_keyboard_and_pointer(browser, show, tmp_path):
    show(*sample_run("hoard", tmp_path))
    chart, seen = find(browser, "#by-site canvas"), []
    for key in (Keys.HOME, *[Keys.RIGHT] * 36):
        chart.send_keys(key)
        seen.append(int(find(browser, "#by-site output").text.replace(",", "")))
    assert (seen[0], max(seen), seen[-1]) == (0, 4096, 0)
    ActionChains(browser).move_to_element(chart).perform()
    assert re.fullmatch(r"at [\d.]+ m?s", texts(browser, "#by-site th")[1])
    assert texts(browser, "#by-site output") != ["0"]


def test_lines_are_steps_and_ticks_are_whole(browser, show):
    show([build("programs/leak_events.c", OPENCL), 1])
    ticks, labels, stepped = browser.execute_script("""const chart = Chart.getChart(document.querySelector("canvas"));
        return [chart.scales.y.ticks.map((t) => t.value), chart.scales.y.ticks.map((t) => t.label),
                chart.data.datasets.map((set) => set.stepped)]""")
    assert (ticks, labels, set(stepped)) == ([0, 1], ["0", "1"], {"before"})


def test_bar_leads_to_its_finding_and_the_link_can_be_sent(browser, show):
    show(["sh", "-c", f"{case('never_unmapped')}; {case('extra_retain_in_getter')}"])
    browser.find_elements(By.CSS_SELECTOR, "button.bar")[-1].send_keys(Keys.ENTER)
    assert not texts(browser, ".bar")[0].startswith("all")
    find(browser, ".way-back").click()
    assert texts(browser, ".bar")[0] == "all: 7"
    browser.find_element(By.PARTIAL_LINK_TEXT, "leak of cl_context").click()
    address = browser.current_url
    browser.get("about:blank")
    browser.get(address)
    lead = find(browser, "#lead").text
    assert "1 cl_context retained by" in lead and "How surely: likely" in lead and "Holder: none" in lead
    assert "native_context" in texts(browser, "tr.unmatched")[0]
    find(browser, "#lead details details summary").send_keys(Keys.ENTER)
    assert "in submit" in find(browser, "#lead ol").text


def test_clean_run_says_what_was_checked(browser, show, tmp_path):
    [process] = show(*sample_run("clean", tmp_path))["processes"]
    day = datetime.fromtimestamp(process["started_unix_ms"] / 1000, timezone.utc).strftime("%Y-%m-%d")
    assert all(word in find(browser, "#checked").text for word in (process["command"][0], "OpenCL", day))


def test_standing_against_a_baseline(browser, show, tmp_path):
    events, old = build("programs/leak_events.c", OPENCL), tmp_path / "old.json"
    run(REFAUDIT, "run", "--format=json", "--output", old, "sh", "-c",
        f"{events} 2; {case('freed_while_mapped')}; {case('leaked_sub_buffer')}")
    old.write_text(re.sub(r'("fingerprint": ?")[^"]*(",\s*"message": ?"3 cl_mapping)', r"\g<1>0\2", old.read_text()))
    show(["--baseline", old, "sh", "-c", f"{events} 3; {case('freed_while_mapped')}; {case('overwritten_program')}"])
    find(browser, "#everything").click()
    assert {"grown, was 2", "new", "known, moved"} <= set(texts(browser, ".tag"))
    assert "Fixed since the baseline" in find(browser, "#checked").text


def test_injected_failures(browser, show):
    report = show([build("error_paths/early_return.c", OPENCL)], command="inject")
    finding, lead = report["findings"][0], find(browser, "#lead").text
    assert all(text in lead for text in (finding["message"], finding["injected"][0]["command"], "MAKE(&pool[2])"))


def test_large_report_says_what_it_leaves_out_also_in_print(browser, show, tmp_path):
    report = show(*sample_run("large", tmp_path))
    assert (len(report["findings"]), len(report["processes"])) == (2000, 500)
    assert [re.search(r"[\d,]+ (more|findings)", text)[0] for text in texts(browser, "#unlisted, .left-out")] == [
        "1,994 more", "1,949 more", "2,000 findings", "450 more"]
    Select(find(browser, "#kind")).select_by_value("leak")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        browser.execute_script("dispatchEvent(new Event('beforeprint'))")
        assert texts(browser, "#shown, #unlisted") == ["2,000 of 2,000 findings, for kind leak",
                                                       "1,499 more findings not listed."]
        assert "in main" in browser.find_elements(By.CSS_SELECTOR, ".finding ol")[500].text
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def test_hostile_names_stay_text(browser, show, tmp_path):
    show(["--", *hostile_command(tmp_path)])
    assert "</script><img src=x onerror=alert(1)>" in texts(browser, ".finding code")[0]
    assert browser.find_elements(By.TAG_NAME, "img") == []


def test_page_without_a_call(browser, show):
    show(["true"])
    assert texts(browser, "#verdict") == ["nothing-seen"]


def test_ten_thousand_findings_stay_small(browser, show, tmp_path):
    show([build("bench/loop.c", "-O2", "-DLEVEL_ZERO", LEVEL_ZERO), "create", 24, 10000, 1, 0, 200000],
         level_zero_env())
    assert (tmp_path / "page.html").stat().st_size < 5_000_000
    assert texts(browser, "#shown") == ["10,002 of 10,002 findings"]
    assert "timelines of 5,002 findings are left out" in find(browser, "#by-site").text
    find(browser, "#more").click()
    assert len(browser.find_elements(By.CLASS_NAME, "finding")) == 101


MEMORY = "programs/holds_memory.c"
READ_CHART = """const chart = Chart.getChart(document.querySelector(arguments[0] + " canvas"));
    return Object.fromEntries(chart.data.datasets.slice(0, 3).map((set) => [set.label, set.data]))"""


def rows(browser, selector):
    return [texts(row, "td") for row in browser.find_elements(By.CSS_SELECTOR, f"{selector} tbody tr")]


def lines_in(places):
    return [int(re.search(r"\.c:(\d+)", place)[1]) for place in places]


def test_batches_that_the_samples_miss_are_drawn_in_handles_and_in_bytes(browser, show):
    show([build(MEMORY, OPENCL), "batches"])
    for unit, size, reading in (("handles", 1, "(0 to 1,024)"), ("bytes", 4096, "(0 bytes to 4.0 MiB)")):
        find(browser, f"#in-{unit}").click()
        browser.refresh()
        assert texts(browser, "#by-site h2") == [f"Live {unit} by site"]
        curves = browser.execute_script(READ_CHART, "#by-site")
        sampled, high, low = ([point["y"] for point in curves[name]] for name in ("sampled", "high", "low"))
        times = [point["x"] for point in curves["sampled"]]
        missed = [i for i in range(len(times) - 1) if sampled[i] <= size and (low[i], high[i]) == (0, 1024 * size)]
        # The program sleeps for 1,280 ms with a full batch, and the samples of most of that time miss it.
        assert sum(times[i + 1] - times[i] for i in missed) > 640
        find(browser, "#by-site canvas").send_keys(Keys.HOME, *[Keys.RIGHT] * missed[0])
        assert texts(browser, "#by-site .range") == [reading]


def test_exhaustion_leads_with_the_line_that_grew(browser, show):
    [finding] = show([build(MEMORY, OPENCL), "runs-out"])["findings"]
    results, weights, scratch = (line_of(MEMORY, mark) for mark in ("results", "weights", "scratch"))
    assert [line["site"]["line"] for line in finding["largest"][:2]] == [weights, results]
    assert texts(browser, "#lead > details > summary b") == [finding["message"]]
    assert lines_in(texts(browser, "#lead > details > summary code")) == [results]
    assert lines_in(row[0] for row in rows(browser, "#lead .holdings")[:2]) == [results, weights]
    assert lines_in(text for text in texts(browser, "#lead p") if "Refused: clCreateBuffer" in text) == [scratch]
    assert sorted(lines_in(row[0] for row in rows(browser, "#by-site"))) == [weights, results]
    assert find(browser, "#in-bytes").is_selected()
    set_screen(browser, 400, 650)
    browser.refresh()
    assert find(browser, "#lead .help").rect["y"] < 600
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 400


@pytest.mark.parametrize("subject, label", [("cl_mem", "cl_mem"), ("bytes", "all memory")])
def test_limit_in_bytes_is_marked_and_shows_its_holders(browser, show, subject, label):
    [finding] = show([f"--max-live={subject}=100MiB", build(MEMORY, OPENCL), "grows", 64])["findings"][:1]
    assert texts(browser, "#lead > details > summary b") == [finding["message"]]
    assert [row[1:] for row in rows(browser, "#lead .holdings")] == [["64.0 MiB", "64 cl_mem", "growing"],
                                                                     ["48.0 MiB", "1 cl_mem", "steady"]]
    drawn = browser.execute_script("""const chart = Chart.getChart(document.querySelector("#by-type canvas"));
        const drawn = [];
        chart.ctx.fillText = (text) => drawn.push(text);
        chart.draw();
        return drawn""")
    assert f"budget of 100.0 MiB for {label}" in drawn and "64.0 MiB" in drawn


def test_clean_run_shows_its_peak_and_only_for_the_process_that_had_it(browser, show):
    program = build(MEMORY, OPENCL)
    assert show(["sh", "-c", f"{program} grows 2; {program} grows 8"])["verdict"] == "clean"
    assert "All memory: 56.0 MiB at once" in find(browser, "#peak").text
    [[name, peak, held]] = rows(browser, "#peak .type-peaks")
    assert (name, peak) == ("cl_mem", "56.0 MiB")
    assert lines_in(held.splitlines()) == [line_of(MEMORY, "weights"), line_of(MEMORY, "results")]
    assert texts(browser, ".bar")[0] == "all: 9"
    find(browser, "#in-bytes").click()
    assert {"all: 56.0 MiB", "cl_mem: 48.0 MiB", "cl_mem: 8.0 MiB"} <= set(texts(browser, ".bar"))
    Select(find(browser, "#process")).select_by_value("0")
    assert rows(browser, "#peak") == [["cl_mem", "50.0 MiB", ""]]
    assert not find(browser, "#paths").is_displayed()


def test_flame_graph_weighs_findings_or_the_peak(browser, show):
    show([build(MEMORY, OPENCL), "backlog"])
    find(browser, "#in-bytes").click()
    assert texts(browser, "a.bar") == ["hoard of cl_mem: 320.0 MiB"]
    find(browser, "#at-peak").click()
    browser.refresh()
    assert texts(browser, ".bar")[0] == "all: 8.0 MiB"
