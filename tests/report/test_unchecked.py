"""A report names the processes of a run that it does not speak for."""
import os
import platform
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.harness import BUILD, OPENCL, REFAUDIT, SHARED, SYSTEM_PYTHON, audit, build, need, report, run

STARTER = "programs/starts_command.c"
NOT_CHECKED = "started without LD_PRELOAD or REFAUDIT_RUN, and so not checked: "


@pytest.fixture
def leak_events():
    return build("programs/leak_events.c", OPENCL)


@pytest.mark.parametrize("function", "execl execle execlp execv execve execveat execvp execvpe fexecve popen system "
                                     "posix_spawn posix_spawnp".split())
def test_every_way_to_start_a_command(function):
    kept, dropped = (audit(build(STARTER), function, how, env={"WORD": "old"}) for how in ("keep", "drop"))
    assert (kept.stdout, kept.status, NOT_CHECKED in kept.stderr) == ("1 2 3 4 5 6 old\n", 0, False)
    assert (dropped.stdout, dropped.status) == ("1 2 3 4 5 6 new\n", 0)
    name = os.path.basename(os.path.realpath("/bin/sh")) if function == "fexecve" else "sh"
    assert dropped.report["notes"] == [NOT_CHECKED + name]


@pytest.mark.parametrize("change", ["-i", "-u LD_PRELOAD", "LD_PRELOAD=libm.so.6", "-u REFAUDIT_RUN"])
def test_run_is_not_clean_if_a_gpu_program_left_it(leak_events, change, tmp_path):
    result = audit("sh", "-c", f"{leak_events} 0; for i in 1 2 3; do env {change} {leak_events} 1; done",
                   options=["--ledger-dir", tmp_path])
    assert (result.verdict, result.status) == ("incomplete", 125)
    [problem] = result.report["problems"]
    assert problem.startswith("leak_events was started without LD_PRELOAD")
    assert report(tmp_path).report["problems"] == [problem]
    allowed = report(tmp_path, options=["--allow-unchecked", "leak_events 1"])
    allowed.assert_clean()
    assert allowed.report["notes"] == [NOT_CHECKED + "leak_events"]


@pytest.mark.parametrize("command, verdict", [
    ("sh -c 'cd /; PROGRAM 0'", "incomplete"), ("sh -c 'cd /bin && ./python3 -c pass'", "incomplete"),
    ("timeout 9 PROGRAM 0", "incomplete"), ("./script", "incomplete"),
    (f"{SYSTEM_PYTHON} -c pass", "incomplete"), ("sh -c 'ls | sort'", "clean"), ("cksum PROGRAM", "clean"),
    ("PATH=/usr/bin gcc -c empty.c", "clean"), ("clang -c empty.c", "clean"), ("/sbin/ldconfig -p", "clean")])
def test_unseen_child_is_judged_by_what_it_could_run(leak_events, command, verdict, tmp_path):
    (tmp_path / "empty.c").write_text("")
    (tmp_path / "script").write_text(f"#!/bin/sh\n{leak_events} 0\n")
    (tmp_path / "script").chmod(0o755)
    result = audit("sh", "-c", f"{leak_events} 0; env -u LD_PRELOAD {command.replace('PROGRAM', str(leak_events))}",
                   cwd=tmp_path)
    assert result.verdict == verdict and "started without LD_PRELOAD" in result.stderr, result.stderr


@pytest.mark.parametrize("flags, verdict", [([], "clean"), (['-DLOOKS_UP="cuInit"'], "incomplete")])
def test_static_child_is_named(leak_events, flags, verdict):
    result = audit("sh", "-c", f"{leak_events} 0; {build('programs/may_look_up.c', '-static', *flags)}")
    assert result.verdict == verdict and "may_look_up is statically linked" in result.stderr


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file to another group")
def test_setgid_child_is_named(leak_events, tmp_path):
    child = shutil.copy(leak_events, tmp_path / "privileged")
    os.chown(child, 0, 12345)
    os.chmod(child, 0o2755)
    result = audit("sh", "-c", f"{leak_events} 0; {child} 1")
    assert result.verdict == "incomplete" and "privileged is setuid, setgid" in result.stderr


@pytest.mark.parametrize("script", [
    "ulimit -f 100000; env -i $P 1", "$SPAWN ${P%/*} ./leak_events 1",
    "mkdir leak_events; PATH=$PWD:${P%/*} $SPAWN . leak_events 1"])
def test_unseen_child_is_found_however_it_is_reached(leak_events, script, tmp_path):
    result = audit("sh", "-c", f"$P 0; {script}", cwd=tmp_path,
                   env={"P": leak_events, "SPAWN": build("programs/spawns_elsewhere.c")})
    assert (result.verdict, result.status) == ("incomplete", 125) and "leak_events was started" in result.stderr


SANDBOX = "bwrap --ro-bind / / --dev /dev --proc /proc"
ESCAPES = {
    "oclgrind": ("oclgrind $P 1", "sends its calls to liboclgrind-rt.so, which comes before refaudit"),
    "second-preload": ("$RELAY $P 1", "was started without LD_PRELOAD"),
    "read-only": (f"{SANDBOX} --unshare-net $P 1", "cannot write to the ledgers' folder"),
    "own-pids": (f'{SANDBOX} --unshare-all --tmpfs $TMPDIR sh -c "$P 1; true"', "cannot write"),
    "library-hidden": (f"{SANDBOX} --ro-bind /etc/hostname {BUILD}/librefaudit.so --bind $TMPDIR $TMPDIR $P 1",
                       "refaudit's library"),
    "other-user": ("setpriv --reuid 65534 --regid 65534 --clear-groups env -i $P 1", "was started where it cannot"),
    "late": (f"for i in $(seq 400); do /bin/true $(seq 100); done; {SANDBOX} --unshare-net $P 1", "cannot write"),
}


@pytest.mark.parametrize("way", ESCAPES)
def test_child_that_does_not_say_it_was_recorded_is_unseen(leak_events, way, tmp_path):
    script, cause = ESCAPES[way]
    if way == "oclgrind" and not shutil.which("oclgrind"):
        pytest.skip("this release of Debian has no Oclgrind")
    if way == "other-user" and os.getuid() != 0:
        pytest.skip("only root can become another user")
    if "bwrap" in script and run(need("bwrap"), *SANDBOX.split()[1:], "--unshare-all", "true").returncode:
        pytest.skip("this machine allows no sandboxes")
    folder = Path(os.environ["TMPDIR"]) / "ledgers"
    result = audit("sh", "-c", f"$P 0; {script}; true", options=["--ledger-dir", folder],
                   env={"P": leak_events, "RELAY": build("programs/second_preload.c")})
    assert (result.verdict, result.status) == ("incomplete", 125), result.stderr
    [problem] = result.report["problems"]
    assert cause in problem and "leak_events names clGetPlatformIDs" in problem
    assert report(folder).report["problems"] == [problem]


def test_child_that_never_ran_is_not_unseen(leak_events, tmp_path):
    library = shutil.copy(build("programs/empty.c", *SHARED), tmp_path / "libgone.so")
    unloadable = build("programs/leak_events.c", "-Wl,--no-as-needed", library, OPENCL)
    os.remove(library)
    (tmp_path / "junk").write_bytes(b"\x7fELF clGetPlatformIDs")
    (tmp_path / "junk").chmod(0o755)
    script = (f"import os, subprocess; subprocess.run(['{leak_events}', '0']); os.system('exec {unloadable}')\n"
              f"assert subprocess.run(['{unloadable}']).returncode == 127\n"
              "try: subprocess.run(['./junk'])\n"
              "except OSError: pass\n"
              f"for _ in range(20): child = subprocess.Popen(['{leak_events}', '0']); child.kill(); child.wait()")
    result = audit(SYSTEM_PYTHON, "-c", script, cwd=tmp_path)
    assert (result.report["problems"], result.status) == ([], 0), result.stderr


def test_many_children_at_once_all_arrive(leak_events):
    script = ("import os, sys; from concurrent.futures import ThreadPoolExecutor as Pool\n"
              "ways = [lambda: os.system('true'), lambda: os.popen('true').close(),\n"
              "        lambda: os.waitpid(os.posix_spawnp('true', ['true'], os.environ), 0)]\n"
              "list(Pool(16).map(lambda way: way(), ways * 300))")
    result = audit("sh", "-c", f'{leak_events} 0; {SYSTEM_PYTHON} -c "$0"', script)
    result.assert_clean()
    assert result.report["notes"] == []


@pytest.mark.parametrize("command, env, cause", [
    ("LEAKER", {"OCL_ICD_VENDORS": "/nowhere"}, "clGetPlatformIDs failed with -1001, so the program found no driver"),
    ("LISTER", {}, "the program called clGetPlatformIDs, but made no context"),
    ("true", {}, "refaudit ran in 1 process, and found no supported GPU API in the programs or their libraries"),
    ("NAMES", {}, "no handle was made or used, although may_look_up names cuInit"),
    ("env -i LEAKER", {}, NOT_CHECKED + "leak_events")])
def test_run_without_calls_gives_its_cause(leak_events, command, env, cause):
    names = build("programs/may_look_up.c", '-DLOOKS_UP="cuInit"')
    programs = {"LEAKER": leak_events, "NAMES": names, "LISTER": build("programs/finds_device.c", OPENCL)}
    result = audit(*(programs.get(word, word) for word in command.split()), env=env)
    [note] = result.report["notes"]
    assert result.verdict == "nothing-seen" and note.endswith(cause)


def test_watching_a_child_changes_no_lock_or_error():
    result = audit(build("programs/careful_parent.c"))
    assert (result.stdout, result.status) == ("locked\n", 0)


def test_empty_marker_of_an_earlier_release_is_a_note(leak_events, tmp_path):
    audit(leak_events, 0, options=["--ledger-dir", tmp_path])
    (tmp_path / "refaudit-0123-tool.unchecked").touch()
    assert report(tmp_path).report["notes"] == [NOT_CHECKED + "tool"]


def test_many_commands_make_one_line_and_absent_ones_none():
    script = ("import subprocess\n"
              "for name in 'absent cat date id ls pwd true uname'.split():\n"
              "    try: subprocess.run([name], env={'PATH': '/usr/bin:/bin'}, input=b'')\n"
              "    except FileNotFoundError: pass")
    assert audit(SYSTEM_PYTHON, "-c", script).report["notes"] == [NOT_CHECKED + "cat, date, id, ls, pwd and 2 more"]


def test_nested_run_is_not_taken_for_an_escape(leak_events):
    result = audit(REFAUDIT, "run", "--", leak_events, 1)
    assert "leak: 1 cl_event" in result.stderr and NOT_CHECKED not in result.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has the older version")
def test_program_built_for_the_older_posix_spawn_still_gets_it(tmp_path):
    script = tmp_path / "spawned"
    script.write_text("echo no interpreter line\n")
    script.chmod(0o755)
    assert run(build(STARTER), script, "keep").returncode != 0
    assert audit(build(STARTER, "-DOLD_SPAWN"), script, "keep").stdout == "no interpreter line\n"


def test_process_that_outlives_the_command_before_its_first_call(leak_events):
    result = audit("sh", "-c", f"sleep 60 >/dev/null 2>&1 & echo $!; {leak_events} 0")
    pid = int(re.match(r"\d+", result.stdout).group())
    os.kill(pid, signal.SIGKILL)
    result.assert_clean()
    assert result.report["notes"] == [
        f"outlived the command, so any calls that they make are not checked: sleep (pid {pid})"]


def test_leak_of_a_process_that_briefly_outlives_the_command_is_not_passed_in_silence(leak_events):
    result = audit("sh", "-c", f"{leak_events} 0; (sleep 0.03; exec {leak_events} 1) >/dev/null 2>&1 &")
    assert result.findings or "outlived the command" in result.stderr or "still running" in result.stderr
