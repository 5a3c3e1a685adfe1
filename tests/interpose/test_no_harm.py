"""The program behaves as it does without refaudit."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.apis import program_and_env
from support.harness import (LEVEL_ZERO, OPENCL, RECORDER, REFAUDIT, ROOT, SHARED, SYSTEM_PYTHON, assignments, audit,
                             build, level_zero_env, line_of, make, need, preloaded, recording, report, run)

LEAK = "programs/leak_events.c"


def test_dynamic_linker_gives_the_same_answers():
    prober = build("programs/prober.c", *SHARED, "-Wl,-rpath,$ORIGIN/.")
    shutil.copy(build("programs/empty.c", *SHARED), prober.with_name("libneighbour.so"))
    program = build("programs/empty.c", "-Wl,--no-as-needed", prober)
    native = run(program, check=True).stdout
    assert "clCreateBuffer: absent, error" in native and "own search path: 1" in native
    result = audit(program)
    assert (result.stdout, result.status, result.verdict) == (native, 0, "nothing-seen")


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_errno_exceptions_cancellation_and_small_stacks(optimisation):
    source = "programs/unharmed.cpp"
    program = build(source, optimisation, OPENCL)
    native = run(program, check=True).stdout
    assert "errno kept: 1\ndlerror kept: 1\nunwound: 0\nthrown\nunwound: 0\ncancelled: 1" in native
    result = audit(program)
    assert (result.stdout, result.brief()) == (native, [("leak", 1, "cl_event", line_of(source))])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_beside_address_sanitizer(compiler):
    program = build(LEAK, "-fsanitize=address", OPENCL, compiler=need(compiler))
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    assert audit("setarch", "-R", program, 2, env=env).brief() == [("leak", 2, "cl_event", line_of(LEAK))]
    assert "leak: 2 cl_event" in preloaded("setarch", "-R", program, 2, env=env).stderr


def test_beside_valgrind():
    program = build("cases/last_pool_missed.c", "-lze_loader")
    result = audit(need("valgrind"), "-q", "--error-exitcode=9", program, env=level_zero_env())
    assert (result.status, len(result.findings)) == (23, 1), result.stderr


def test_beside_gdb():
    result = audit(need("gdb"), "-batch", "-nx", "-ex", "break puts", "-ex", "run", "-ex", "continue",
                   build(LEAK, OPENCL))
    assert "exited normally" in result.stdout
    assert result.brief() == [("leak", 1, "cl_event", line_of(LEAK))]


def test_build_and_python_tests_are_undisturbed(tmp_path):
    (tmp_path / "test_sum.py").write_text("import ctypes\ndef test_sum():\n    assert ctypes.CDLL(None).abs(-2) == 2\n")
    commands = [["make", "-j2", "-C", ROOT, f"BUILD={tmp_path}/build", "CFLAGS=-O0", "RECORDER_LTO="],
                [SYSTEM_PYTHON, "-B", "-m", "pytest", "-qq", "-p", "no:cacheprovider", tmp_path]]
    for command in commands:
        native = run(*command, env={"MAKEFLAGS": None}, check=True)
        shutil.rmtree(tmp_path / "build", ignore_errors=True)
        audited = run(REFAUDIT, "run", "--", *command, env={"MAKEFLAGS": None}, check=True)
        assert sorted(audited.stdout.splitlines()) == sorted(native.stdout.splitlines())
        assert audited.stderr.splitlines()[:-1] == native.stderr.splitlines()
    assert list(Path(os.environ["TMPDIR"]).iterdir()) == []


def test_preload_is_silent_without_a_call():
    done = preloaded("sh", "-c", "echo a | cat")
    assert (done.stdout, done.stderr, os.listdir(os.environ["TMPDIR"])) == ("a\n", "", [])


def test_threads_that_release_each_others_events():
    seconds = os.environ.get("REFAUDIT_STRESS_SECONDS", 3)
    result = audit(build("programs/crossing_threads.c", "-O1", OPENCL), 64, seconds, options=["--verify-stacks=0"])
    result.assert_clean()
    total = result.totals["cl_event"]
    assert total["released"] == 2 * total["created"] == 2 * total["retained"] > 1000
    assert 257 <= total["peak"] <= 257 + 3 * 64


def test_core_is_clean_under_thread_sanitizer(tmp_path):
    make("recorder", "CORE_FLAGS=-fsanitize=thread -Wno-tsan", "RECORDER_LTO=", "CFLAGS=-O1 -g",
         folder=tmp_path)
    program = build("programs/crossing_threads.c", "-O1", "-fsanitize=thread", OPENCL)
    done = run("setarch", "-R", "env", *assignments(recording(tmp_path, tmp_path / RECORDER.name)), program, 8, 3)
    assert (done.returncode, done.stderr) == (0, "")
    report(tmp_path).assert_clean()


def test_c_library_preloaded_ahead_of_the_recorder():
    done = preloaded(build(LEAK, OPENCL), 2, env={"LD_PRELOAD": f"libc.so.6 {RECORDER}"})
    assert (done.stdout, done.returncode) == ("done\n", 0) and "leak: 2 cl_event" in done.stderr


@pytest.mark.parametrize("call, fork", [("first", "fork"), ("later", "fork"), ("later", "_Fork")])
def test_fork_while_another_thread_is_in_the_dynamic_linker(call, fork):
    source = "programs/fork_in_linker.c"
    result = audit(build(source, LEVEL_ZERO), call, fork, build("programs/empty.c", *SHARED), env=level_zero_env())
    assert (result.status, result.brief()) == (0, [("live", 100, "ze_context", line_of(source))]), result.stderr
    assert [frame["function"] for frame in result.findings[0]["stack"][:2]] == ["child_ends", "main"]


def test_fiber_with_a_stack_of_4_kib():
    program = build("programs/fiber.c", "-O2", "-Wl,-z,now", "-DCONTEXT_OUTSIDE", OPENCL)
    run(program, 4096, check=True, env={"LD_BIND_NOW": 1})
    result = audit(program, 4096, env={"LD_BIND_NOW": 1}, options=["--fail-on=none"])
    assert (result.status, result.totals["cl_event"]["live"]) == (0, 1), result.stderr


def test_stack_that_a_call_takes_is_as_documented():
    program = build("programs/fiber.c", "-O2", "-Wl,-z,now", build("drivers/tiny_opencl.c", "-Wl,-z,now", *SHARED))
    stated = re.search(r"at most ([\d,]+) bytes of the caller's stack", (ROOT / "docs/side-effects.md").read_text())
    assert int(audit(program, 65536).stdout) <= int(stated.group(1).replace(",", ""))


def test_reloaded_plugin_without_a_build_id_is_recorded_once():
    source = "programs/reloads_plugin.c"
    plugin = build(source, "-DPLUGIN", *SHARED, "-Wl,--build-id=none", LEVEL_ZERO)
    result = audit(build(source, LEVEL_ZERO), 20000, plugin, options=["--max-ledger=1"], env=level_zero_env())
    result.assert_clean()
    assert result.totals["ze_event_pool"]["created"] == 20000


def test_quarantine_is_emptied_before_a_reset():
    program, env = program_and_env("programs/quarantine_then_reset.c")
    audit(program, env=env, options=["--quarantine=2"]).assert_clean()


@pytest.fixture
def future_release(tmp_path):
    (tmp_path / "versions").write_text("LIBUR_LOADER_0.12 { global: ur*; cu*; };")
    library = build("drivers/future_release.c", *SHARED, f"-Wl,--version-script={tmp_path}/versions")
    return build("programs/uses_future_release.c", library)


@pytest.mark.parametrize("way, named", [("ur", "future_release.so"), ("changed", "cuEventCreate")])
def test_unknown_signatures_pass_unchecked_and_the_verdict_says_so(future_release, way, named):
    result = audit(future_release, way)
    assert (result.stdout, result.verdict, result.status, result.findings) == ("done\n", "incomplete", 125, [])
    assert f"{named} is of a release whose signatures refaudit does not know" in result.stderr


def test_function_that_a_newer_cuda_has_not_changed_is_checked(future_release):
    assert audit(future_release, "unchanged").brief() == [
        ("leak", 1, "CUstream", line_of("programs/uses_future_release.c"))]
