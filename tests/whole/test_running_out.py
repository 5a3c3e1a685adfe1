"""Bytes, their peaks, growth, pools, and the moment at which a driver refuses."""
import json
import re

import pytest

from support.harness import (LEVEL_ZERO, OPENCL, REFAUDIT, ROOT, SHARED, SYSTEM_PYTHON, TESTS, audit, build, intel_env,
                             level_zero_env, line_of, report, run)

RUNS_OUT, TENSORS, MIB = "programs/runs_out.c", "programs/tensors.py", 1 << 20


def lines_of(holders):
    return [(holder["site"]["line"], holder["count"], holder["bytes"], holder["growing"]) for holder in holders]


@pytest.fixture(params=["pocl", "intel-opencl", "intel-level-zero"])
def run_out(request):
    flags = ("-DZERO", LEVEL_ZERO) if "zero" in request.param else (OPENCL,)
    env = {"pocl": {}, "intel-opencl": intel_env(), "intel-level-zero": level_zero_env(driver="intel")}[request.param]
    return lambda how, **more: audit(build(RUNS_OUT, "-w", *flags), how, env=env, **more)


@pytest.mark.parametrize("how, status", [("cleans-up", 0), ("crashes", 137)])
def test_real_refusal_leads_the_report_with_the_line_that_grew(run_out, how, status):
    result = run_out(how)
    first, kept = result.findings[0], int(result.stdout)
    assert (first["kind"], first["severity"], first["bytes"], result.status) == (
        "exhaustion", "warning", 16 * MIB, status)
    assert lines_of(first["largest"])[:2] == [(line_of(RUNS_OUT), kept, kept * 16 * MIB, True),
                                              (line_of(RUNS_OUT, "model"), 1, 64 * MIB, False)]
    assert first["held_bytes"] == result.report["peak"]["bytes"] == (kept + 4) * 16 * MIB
    assert re.search("OUT_OF|ALLOCATION", first["status"]) and "grew until the failure" in first["help"]
    assert "no leaks" not in result.stderr and "hoard" not in result.stderr


def test_twin_that_does_not_run_out_is_clean(run_out):
    run_out("repaired").assert_clean()


def test_program_that_drops_a_cache_and_goes_on_gets_a_note(run_out):
    result = run_out("drops-cache")
    result.assert_clean()
    assert [f["severity"] for f in result.report["findings"] if f["kind"] == "exhaustion"] == ["note"]
    assert "and the program went on" in result.stderr


def test_injected_failure_is_no_exhaustion():
    result = audit(build(RUNS_OUT, "-w", OPENCL), "cleans-up",
                   options=[f"--fail-at=clCreateBuffer@runs_out.c:{line_of(RUNS_OUT)}/3"])
    assert (result.stdout, result.report["findings"]) == ("2\n", [])


def test_exhaustion_can_fail_the_gate_and_is_never_too_small():
    result = audit(build(RUNS_OUT, "-w", OPENCL), "cleans-up", options=["--fail-on=exhaustion", "--min-count=9"])
    assert result.status == 23 and result.stderr.startswith("exhaustion: clCreateBuffer of 16.0 MiB failed (CL_")


@pytest.mark.parametrize("shape", ["loads-and-works", "loads-and-pauses", "larger-batches", "blocking-reads"])
def test_what_does_not_keep_growing_is_no_hoard(shape):
    audit(build("programs/fills_up.c", OPENCL), shape).assert_clean()


def test_timeline_has_each_intervals_high_and_low():
    result = audit(build("programs/fills_up.c", OPENCL), "batches")
    assert "1,024 cl_mem (1.0 GiB) from clCreateBuffer, held at once   ████████ plateau" in result.stderr


@pytest.mark.parametrize("seed", range(8))
def test_peaks_agree_with_the_programs_own_count(seed):
    source = "programs/random_blocks.c"
    result = audit(build(source), seed)
    result.assert_clean()
    *lines, even, odd = map(int, result.stdout.split())
    assert {h["site"]["line"]: h["bytes"] for h in result.report["peak"]["largest"]} == {
        line_of(source, str(n)): size for n, size in enumerate(lines) if size}
    assert result.report["peak"]["bytes"] == sum(lines)
    for name, peak in (("user.even", even), ("user.odd", odd)):
        total = result.totals[name]
        assert (total["peak_bytes"], sum(h["bytes"] for h in total["largest"]), total["live_bytes"]) == (peak, peak, 0)


def test_budget_of_all_bytes_and_of_a_type_of_the_programs():
    program = build("programs/random_blocks.c")
    peak = audit(program, 1).report["peak"]["bytes"]
    audit(program, 1, options=[f"--max-live=bytes={peak}B"]).assert_clean()
    for budget, kind in ((f"bytes={peak - 1}B", "user."), ("user.odd=1kB", "user.odd"), ("user.even=2", "user.even")):
        [finding] = audit(program, 1, options=["--max-live", budget]).findings
        assert finding["kind"] == "limit" and finding["type"].startswith(kind)


@pytest.mark.parametrize("budget, cause", [
    ("bytes=500", "with its unit"), ("cl_mem=500 MiB", "needs TYPE=N or TYPE=SIZE"), ("cl_mem=1,5GB", "needs TYPE=N"),
    ("cl_event=1MiB", "which has none"), ("cl_mem=1.2.3MB", "needs TYPE=N"), ("memory=1MiB", "no known handle type")])
def test_mistake_in_a_budget_is_named(budget, cause):
    done = run(REFAUDIT, "run", "--max-live", budget, "true")
    assert done.returncode == 125 and cause in done.stderr


def test_older_ledger_has_no_peak_and_says_so_to_a_budget():
    ledger = TESTS / "samples/ledgers/holders/v1-opencv.ledger"
    assert {total.get("peak_bytes") for total in report(ledger).report["totals"]} == {None}
    assert "cannot be checked" in report(ledger, options=["--max-live=bytes=1MiB"]).report["problems"][0]


def test_sample_ledger_with_a_refusal_opens():
    [finding] = report(TESTS / "samples/ledgers/holders/v2-refusal.ledger").findings
    assert (finding["kind"], finding["bytes"], finding["largest"][0]["growing"]) == ("exhaustion", 16 * MIB, True)


def test_baseline_from_before_hoards_had_bytes_still_covers_them(tmp_path):
    program = build("cases/few_large_results.c", OPENCL)
    old = json.dumps(audit(program).report).replace(f'"bytes": {300 * MIB}', '"bytes": 0')
    (tmp_path / "old.json").write_text(old)
    assert audit(program, options=["--fail-on=warning", "--baseline", tmp_path / "old.json"]).status == 0


def test_pyopencl_results_that_pile_up():
    source = "programs/pyopencl_results.py"
    result = audit(SYSTEM_PYTHON, TESTS / source)
    assert (result.brief(), result.status) == ([("hoard", 900, "cl_mem", line_of(source))], 0)
    assert result.findings[0]["bytes"] == result.totals["cl_mem"]["peak_bytes"] == 900 * 64 * MIB
    audit(SYSTEM_PYTHON, TESTS / source, "repaired").assert_clean()


def tensors(shape):
    c10 = build("drivers/torch_allocator.c", "-DC10", *SHARED, name="libc10.so")
    # Like PyTorch's, the allocator is stripped, and so is not the user's code.
    return audit(SYSTEM_PYTHON, TESTS / TENSORS, build("drivers/torch_allocator.c", "-s", *SHARED, c10, OPENCL), shape)


def test_blocks_that_pile_up_are_a_hoard_at_the_python_line():
    result = tensors("keeps")
    assert (result.brief(), result.status) == ([("hoard", 200, "torch_memory", line_of(TENSORS))], 0)
    assert (result.report["peak"]["bytes"], result.totals["cl_mem"]["peak_bytes"]) == (220 * MIB, 440 * MIB)
    assert lines_of(result.report["peak"]["largest"])[1] == (line_of(TENSORS, "model"), 20, 20 * MIB, False)


def test_blocks_that_are_loaded_once_are_clean_and_so_are_their_segments():
    result = tensors("loads")
    result.assert_clean()
    assert result.totals["cl_mem"]["live"] > 1200


def test_allocators_own_refusal_names_the_line_that_grew():
    result = tensors("runs-out")
    [finding] = result.findings
    assert (finding["kind"], finding["call"], result.status) == ("exhaustion", "torch_malloc", 1)
    assert lines_of(finding["largest"])[0] == (line_of(TENSORS), 1480, 1480 * MIB, True)


def test_blocks_on_the_host_pass_untouched():
    result = tensors("host")
    assert (result.stdout, result.verdict) == ("1\n", "nothing-seen")


def test_more_types_than_fit_are_not_passed_as_checked(tmp_path):
    (tmp_path / "types.c").write_text('#include "refaudit.h"\nint main(void) { for (char name[] = "a"; *name <= \'q\'; '
                                      '++*name) refaudit_create(name, name, 0, 0), refaudit_release(name, name); }\n')
    result = audit(build(tmp_path / "types.c"))
    assert result.verdict == "incomplete" and "the type 'q' was not checked" in result.stderr


def test_readme_shows_a_real_report():
    shown = re.search(r"exhaustion: .*?help: [^\n]*", (ROOT / "README.md").read_text(), re.S).group()
    real = audit(build(RUNS_OUT, "-w", OPENCL), "cleans-up", cwd=TESTS / "programs").stderr

    def form(text):
        return re.sub(r"[\d.]+ [MG]iB|\d+|[▁-█]+", "N", text)
    assert form(shown) in form(real) and len(shown.splitlines()) <= 10
