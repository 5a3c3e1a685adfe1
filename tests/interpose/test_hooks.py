"""The hooks on the C library, the helper process and signal handlers leave the program as it is."""
import os
import re
import subprocess

import pytest

from support.harness import (LEVEL_ZERO, OPENCL, RECORDER, REFAUDIT, ROOT, SHARED, SYSTEM_PYTHON, audit, build,
                             level_zero_env, line_of, need, preloaded, run)

HOOKS = re.findall(r"X\((\w+), \w", (ROOT / "interpose/entry/libc/hooks.h").read_text().split("#define LIBC")[1])


@pytest.fixture
def tiny_driver():
    return build("drivers/tiny_opencl.c", "-Wl,-z,now", *SHARED)


@pytest.mark.parametrize("kind", ["FUNCTION", "VARIABLE"])
def test_library_may_use_the_name_of_any_hook(kind):
    assert {"wait", "popen", "execl"} < set(HOOKS)
    for name in HOOKS:
        library = build("programs/own_name.c", f"-D{kind}", f"-DNAME={name}", "-fno-builtin", *SHARED)
        program = build("programs/own_name.c", library)
        done = preloaded(program)
        assert (done.returncode, done.stdout) == (0, run(program, check=True).stdout), name


def test_bad_pointers_get_the_kernels_answer():
    program = build("programs/bad_pointers.c")
    native, audited = run(program, check=True), audit(program)
    assert native.stdout.count(": -1 14\n") == 12
    assert (audited.stdout, audited.status) == (native.stdout, 0)


def test_program_that_uses_musl_starts(tmp_path):
    (tmp_path / "relay.c").write_text('#include <stdlib.h>\nint main(int n, char **a) { return !!system(a[1]); }\n')
    run(need("musl-gcc"), tmp_path / "relay.c", "-o", tmp_path / "relay", check=True)
    done = preloaded(tmp_path / "relay", "echo started")
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\n", "")
    leaker = build("programs/leak_events.c", OPENCL)
    result = audit("sh", "-c", f"{tmp_path}/relay '{leaker} 2' && true")
    assert result.brief() == [("leak", 2, "cl_event", line_of("programs/leak_events.c"))]
    assert result.report["notes"] == ["not checked: relay is linked against musl, and refaudit needs glibc"]


def test_glibc_does_not_see_the_symbols_that_are_there_for_musl():
    script = ("import ctypes as c; own, libc = c.CDLL(None), c.CDLL('libm.so.6'); "
              "print(c.c_void_p.in_dll(own, 'stdin').value == c.c_void_p.in_dll(libc, 'stdin').value, "
              "len({c.cast(x['__libc_start_main'], c.c_void_p).value for x in (own, libc)}))")
    assert preloaded("python3", "-c", script).stdout == "True 1\n"


@pytest.mark.parametrize("words", ["zero", "code", "return"])
def test_memory_beyond_a_switched_stack_may_go(words):
    done = preloaded(build("programs/switched_stack.c", "-O2", OPENCL), words)
    assert (done.returncode, done.stdout) == (0, "done\n") and "no leaks" in done.stderr


@pytest.mark.parametrize("what", "exit exec spawn system dlopen dlsym dlclose report".split())
def test_stack_that_each_hook_takes_is_as_documented(what, tiny_driver):
    stated = re.search(r"at most ([\d,]+) bytes of the caller's stack", (ROOT / "docs/side-effects.md").read_text())
    program = build("programs/hook_stacks.c", "-O2", "-Wl,-z,now", tiny_driver)
    command = program, what, build("programs/empty.c", *SHARED)
    env = {"LD_BIND_NOW": 1}
    native = int(run(*command, env=env, check=True).stdout)
    for used in (audit(*command, env=env).stdout, preloaded(*command, env=env).stdout):
        assert int(used) - native <= int(stated.group(1).replace(",", ""))


@pytest.mark.parametrize("how", ["waitpid", "waitid", "namespace", "user-namespace"])
def test_helper_process_is_not_seen(how):
    program, env = build("programs/watches_children.c", LEVEL_ZERO), level_zero_env()
    command = ["unshare", "-r"] * (how == "namespace" and os.getuid() != 0) + [program, how]
    if "namespace" in how and run(*command, env=env).returncode:
        pytest.skip("this machine allows no new namespace of pids")
    result = audit(*command, env=env)
    assert (result.stdout, result.status) == ("done\n", 0), result.stderr
    assert ("leak: 1 ze_context" in result.stderr) == (how != "user-namespace")
    done = run(*command, env=env | {"LD_PRELOAD": RECORDER})
    assert (done.stdout, done.returncode) == ("done\n", 0)
    assert ("can start no reporter" if how == "user-namespace" else "no leaks") in done.stderr


@pytest.mark.parametrize("where", ["atexit", "handler", "jump"])
def test_signal_handler_may_interrupt_the_recorder_and_clean_up(where, tiny_driver):
    source = "programs/exits_in_handler.c"
    program, options = build(source, "-O2", tiny_driver), ["--verify-stacks=0"]
    for delay in range(500, 1500, 50):
        audit(program, where, delay, options=options).assert_clean()
    for delay in range(500, 1000, 100):
        assert audit(program, where, delay, "leak", options=options).brief() == [
            ("leak", 1, "cl_event", line_of(source))]


def test_signal_handler_may_make_calls_and_return(tiny_driver):
    program = build("programs/exits_in_handler.c", "-O2", tiny_driver)
    for delay in range(500, 1500, 50):
        audit(program, "return", delay, options=["--verify-stacks=0"]).assert_clean()


def test_child_is_watched_behind_a_sanitizer():
    program = build("programs/starts_command.c", "-fsanitize=address", compiler=need("clang"))
    result = audit("setarch", "-R", program, "posix_spawn", "drop", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.stdout == "1 2 3 4 5 6 new\n" and result.report["notes"][0].endswith("not checked: sh")


def test_library_keeps_its_options_for_address_sanitizer(tmp_path):
    (tmp_path / "options.c").write_text('const char *__asan_default_options(void) { return "exitcode=9"; }\n')
    library = build(tmp_path / "options.c", *SHARED)
    script = "import ctypes as c; f = c.CDLL(None).__asan_default_options; f.restype = c.c_char_p; print(f().decode())"
    done = preloaded("python3", "-c", script, env={"LD_PRELOAD": f"{RECORDER}:{library}"})
    assert done.stdout == "verify_asan_link_order=0:exitcode=9\n"


def test_signal_handler_that_calls_during_first_calls_does_not_hang(tiny_driver):
    program = build("programs/stepped_by_signals.c", tiny_driver)
    for ways in ("call", "fork", "_Fork"):
        done = preloaded(program, ways, options="scan-seconds=0", timeout=30)
        assert (done.stdout, done.returncode) == ("done\n", 0), ways


def test_signal_handler_may_call_at_any_instruction_of_dlopen_and_dlclose(tiny_driver, tmp_path):
    (tmp_path / "empty.c").write_text("int nothing;\n")
    done = preloaded(build("programs/stepped_through_dlclose.c", tiny_driver), build(tmp_path / "empty.c", *SHARED),
                     options="scan-seconds=0", timeout=120)
    assert (done.stdout, done.returncode) == ("done\n", 0), done.stderr


def test_alarm_does_not_go_off_during_the_report(tmp_path):
    (tmp_path / "alarm.c").write_text('#include "opencl_setup.h"\n#include <unistd.h>\n'
                                      '__attribute__((destructor)) static void last(void) { ualarm(500000, 0); }\n'
                                      'int main(void) { gpu_close(gpu_open()); }\n')
    os.mkfifo(tmp_path / "slow")
    with subprocess.Popen(["sh", "-c", "sleep 1; : > slow"], cwd=tmp_path) as writer:
        done = preloaded(build(tmp_path / "alarm.c", OPENCL), options="suppressions=slow", cwd=tmp_path)
        writer.kill()
    assert done.returncode == 0 and "no leaks" in done.stderr


def test_inherited_alarm_is_the_commands():
    script = "import os, signal, sys; signal.alarm(100); os.execv(sys.argv[1], sys.argv[1:])"
    done = run(SYSTEM_PYTHON, "-c", script, REFAUDIT, "run",
               SYSTEM_PYTHON, "-c", "import signal; print(signal.alarm(0))")
    assert int(done.stdout) > 50


def test_python_sees_no_import_of_the_recorders(tiny_driver):
    script = ("import ctypes, sys; library = ctypes.CDLL(sys.argv[1]); sys.modules.pop('atexit', None); seen = []\n"
              "sys.addaudithook(lambda event, details: event == 'import' and seen.append(details[0]))\n"
              "library.clCreateContext(); [sum(range(9)) for _ in range(999)]; print(seen)")
    assert audit(SYSTEM_PYTHON, "-c", script, tiny_driver).stdout == "[]\n"
