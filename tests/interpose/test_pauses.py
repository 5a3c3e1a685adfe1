"""Searches for holders in mid-run: when they happen, and that they do no harm."""
import pytest

from support.harness import LEVEL_ZERO, OPENCL, SHARED, SYSTEM_PYTHON, TESTS, audit, build, level_zero_env, line_of, need
from support.searches import pauses_in

PAUSED, RUNS_OUT = "programs/paused.c", "programs/runs_out.c"


@pytest.fixture
def paused(tmp_path):
    def run_it(*arguments, options=(), status=0, before=(), flags=(), **how):
        program = build(PAUSED, "-w", "-Wl,-z,now", *flags, OPENCL, "-lm")
        result = audit(*before, program, *arguments, options=[f"--ledger-dir={tmp_path}", *options], **how)
        assert result.status == status, result.stderr
        return pauses_in(tmp_path)
    return run_it


@pytest.mark.parametrize("shape, count, searches", [
    ("loads", 999, 0), ("loads", 1000, 1), ("loads", 3999, 1), ("loads", 4000, 2),
    ("works", 99, 0), ("works", 100, 1), ("works", 400, 2),
    ("loads-large", 40, 0), ("works-large", 15, 0), ("works-large", 20, 1),
    ("in-step", 20, 1)])
def test_growth_is_searched_at_each_fourfold(paused, shape, count, searches):
    assert paused(shape, count) == ["growth"] * searches


def test_pauses_are_few_and_one_is_kept_for_a_refusal(paused):
    assert 1 < len(paused("in-turn", 40)) <= 15


def test_scan_seconds_of_zero_turns_them_off(paused):
    assert paused("works", 2000, options=["--scan-seconds=0"]) == []


@pytest.mark.parametrize("how, options, refusals", [
    ("cleans-up", [], 1), ("crashes", [], 1), ("repaired", [], 0), ("cleans-up", ["--scan-seconds=0"], 0),
    ("cleans-up", [f"--fail-at=clCreateBuffer@runs_out.c:{line_of(RUNS_OUT)}/3"], 0)])
def test_refusal_is_searched_before_the_program_goes_on(tmp_path, how, options, refusals):
    audit(build(RUNS_OUT, "-w", OPENCL), how, options=[f"--ledger-dir={tmp_path}", *options])
    assert pauses_in(tmp_path).count("refusal") == refusals


def test_frameworks_blocks_and_its_refusal_are_searched(tmp_path):
    c10 = build("drivers/torch_allocator.c", "-DC10", *SHARED, name="libc10.so")
    allocator = build("drivers/torch_allocator.c", "-s", *SHARED, c10, OPENCL)
    audit(SYSTEM_PYTHON, TESTS / "programs/tensors.py", allocator, "runs-out", options=[f"--ledger-dir={tmp_path}"])
    *earlier, last = pauses_in(tmp_path)
    assert (set(earlier), last) == ({"growth"}, "refusal")


@pytest.mark.parametrize("shape", ["state", "small-stack"])
def test_calling_thread_is_left_as_it_was(paused, shape):
    assert paused(shape) == ["growth"]


@pytest.mark.parametrize("shape", ["closes", "calls", "signals"])
def test_other_threads_go_on_during_a_search(paused, shape):
    """The program waits until it sees the search, and checks the outcome itself."""
    paused(shape, timeout=60)


def test_child_that_is_forked_during_a_search_has_searches_of_its_own(paused):
    assert "growth" in paused("forks", timeout=60)


def test_exit_during_a_search_keeps_its_status(paused):
    paused("exits", options=["--exit-code=0"], status=7, timeout=60)


@pytest.mark.parametrize("shape", ["sandboxed", "deadline"])
def test_no_pause_under_a_new_seccomp_filter_or_before_a_near_alarm(paused, shape):
    assert paused(shape) == []


def test_search_that_had_to_wait_stays_due(paused):
    assert paused("lifts-deadline") == ["growth"]


def test_no_pause_in_a_drivers_callback(paused):
    assert paused("callback", options=["--exit-code=0"]) == []


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_beside_a_sanitizer(paused, sanitizer):
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    assert paused("loads", before=["setarch", "-R"], flags=[f"-fsanitize={sanitizer}"], env=env) == ["growth"]


def test_valgrind_gets_no_pause_and_finds_no_error(tmp_path):
    result = audit(need("valgrind"), "-q", "--error-exitcode=9", build("programs/quick_hoard.c", LEVEL_ZERO),
                   env=level_zero_env(), options=[f"--ledger-dir={tmp_path}"])
    assert (result.status, result.brief()[0][:2], pauses_in(tmp_path)) == (0, ("hoard", 1500), [])
