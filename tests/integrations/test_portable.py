"""The portable archive, the wheel, and a build with the oldest tools."""
import fcntl
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
import yaml

from support.harness import (BUILD, OPENCL, QUICK_BUILD, ROOT, SHARED, SYSTEM_PYTHON, TESTS, build, line_of, make,
                             missing, need, run, toolchain)

DEMO = ROOT / "examples/demo.c"
PLACE = f"examples/demo.c:{line_of(DEMO, 'leaks')} in unmap"
COMPILER = "x86_64-conda-linux-gnu-gcc"
GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "ld-linux-x86-64.so.2"}
NOBODY = 65534


@pytest.fixture(scope="module")
def archive():
    toolchain("portable")
    need("micromamba")
    (BUILD / "tests").mkdir(exist_ok=True)
    # Each of pytest's processes comes here, and the first one builds.
    with open(BUILD / "tests/portable.lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        this_run = os.environ.get("PYTEST_XDIST_TESTRUNUID", str(os.getpid()))
        lock.seek(0)
        if this_run not in lock.read().split():
            make("-j2", "wheel")
            print(this_run, file=lock, flush=True)
    [path] = BUILD.glob("refaudit-*-linux-*.tar.gz")
    return path


def assert_finds_the_demos_leak(*command, **how):
    done = run(*command, **how)
    assert done.returncode == 23 and PLACE in done.stderr, done.stderr
    return done


@pytest.fixture
def open_folder():
    """Unlike pytest's own folders, another user can enter this one."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def test_archive_finds_a_leak_on_glibc_2_28_as_an_ordinary_user(archive, open_folder):
    tools, runtime = toolchain("portable"), toolchain("dpcpp").resolve()
    for source, *flags in ([DEMO], [TESTS / "programs/become_nobody.c"],
                           [TESTS / "drivers/math_library.c", "-g0", *SHARED],
                           [TESTS / "programs/forgets_library_handles.c", open_folder / "math_library"]):
        run(tools / "bin" / COMPILER, "-g", "-idirafter", "/usr/include", f"-I{TESTS}/include", source, *flags,
            f"-L{runtime}/lib", f"-Wl,--as-needed,-rpath,{runtime}/lib", OPENCL, "-o", open_folder / source.stem,
            check=True)
    run("tar", "xf", shutil.copy(archive, open_folder), cwd=open_folder, check=True,
        **({"user": NOBODY, "group": NOBODY} if os.getuid() == 0 else {}))
    [refaudit] = open_folder.glob("*/bin/refaudit")
    # The sandbox has glibc 2.28, Intel's OpenCL runtime and this folder, and nothing of this machine's system.
    old_system = [need("bwrap"), "--ro-bind", tools / "x86_64-conda-linux-gnu/sysroot/lib64", "/lib64",
                  "--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys",
                  *(word for parent in reversed([*runtime.parents, Path("/tmp")]) for word in ("--dir", parent)),
                  "--ro-bind", runtime, runtime, "--bind", open_folder, open_folder, open_folder / "become_nobody"]
    assert "version 2.28" in run(*old_system, "/lib64/libc.so.6", check=True).stdout
    env = {"TMPDIR": open_folder, "OCL_ICD_VENDORS": runtime / "etc/OpenCL/vendors"}
    done = assert_finds_the_demos_leak(*old_system, refaudit, "run", "--", open_folder / "demo", env=env)
    assert "17,335 cl_event" in done.stderr
    done = run(*old_system, refaudit, "run", "--unwinder=libunwind", "--format=json", "--output=-", "--",
               open_folder / "forgets_library_handles", env=env)
    assert {finding.get("unwinder") for finding in json.loads(done.stdout)["findings"]} == {"libunwind"}
    # A call inside another is unwound through the recorder, which lies in a gap of this dynamic linker.
    done = run(*old_system, refaudit, "run", "--", open_folder / "forgets_library_handles", env=env)
    assert re.search(r"1 cufftHandle.*keeps alive: 1 cl_mem\n  help: call cufftDestroy", done.stderr, re.S), done.stderr
    preload = ["--setenv", "LD_PRELOAD", refaudit.parents[1] / "lib/librefaudit.so"]
    assert_finds_the_demos_leak(*old_system[:-1], *preload, old_system[-1], open_folder / "demo",
                                env=env | {"REFAUDIT_OPTIONS": "exit-code=23"})


def test_archive_needs_nothing_but_glibc_2_28_and_has_notices(archive, tmp_path):
    run("tar", "xf", archive, "--strip-components=1", cwd=tmp_path, check=True)
    bundled = {path.name for path in tmp_path.glob("lib/refaudit/*")}
    for path in [tmp_path / "bin/refaudit", tmp_path / "lib/librefaudit.so", *tmp_path.glob("lib/refaudit/*")]:
        headers = run("objdump", "-p", path, check=True).stdout
        needed = set(re.findall(r"NEEDED +(\S+)", headers))
        assert needed <= GLIBC | (set() if path.name == "librefaudit.so" else bundled), path
        assert all(folder.startswith("$ORIGIN") for folder in re.findall(r"R(?:UN)?PATH +(\S+)", headers)), path
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers.partition("Version References")[2]))) <= 28, path
    notices = tmp_path / "share/doc/refaudit/notices"
    assert "libdw.so.1" in bundled and all(name in (notices / "README").read_text() for name in bundled)
    assert list((notices / "elfutils").iterdir())


def test_action_takes_an_archive(archive, tmp_path):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    env = {"GITHUB_ACTION_PATH": tmp_path, "ARCHIVE": archive, "SARIF": "out.sarif", "COMMAND": build(DEMO, OPENCL)}
    assert_finds_the_demos_leak("bash", "-e", "-c", "".join(step["run"] for step in steps), cwd=tmp_path, env=env)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_pip_installs_the_command_and_the_plugin(origin, request, tmp_path):
    if origin == "git" and not (ROOT / ".git").exists():
        missing("not a git checkout")
    wanted = f"git+file://{ROOT}" if origin == "git" else next(request.getfixturevalue("archive").parent.glob("*.whl"))
    # pytest and PyOpenCL come from the system, since the tests use no package index.
    run(SYSTEM_PYTHON, "-m", "venv", "--system-site-packages", tmp_path / "env", check=True)
    commands = tmp_path / "env/bin"
    run(commands / "pip", "install", "--no-index", wanted, env=QUICK_BUILD, check=True)
    assert_finds_the_demos_leak(commands / "refaudit", "run", "--", build(DEMO, OPENCL))
    (tmp_path / "test_it.py").write_text(
        "import pyopencl as cl\ncontext, kept = cl.create_some_context(False), []\n"
        "def test_leaks(): kept.append(cl.Buffer(context, 0, 64))\ndef test_clean(): cl.Buffer(context, 0, 64)\n")
    done = run(commands / "refaudit", "run", "--", commands / "python", "-m", "pytest", "-p", "pytest_refaudit",
               cwd=tmp_path, env={"PYTHONPATH": None})
    assert "FAILED test_it.py::test_leaks" in done.stdout and "1 failed, 1 passed" in done.stdout, done.stdout


def test_build_with_gcc_8_make_4_2_and_python_3_6(archive, tmp_path):
    tools, libraries, borrowed = toolchain("oldest-tools") / "bin", toolchain("portable"), BUILD / "portable/borrowed"
    run(tools / "make", "-j2", "-C", ROOT, f"BUILD={tmp_path}", f"CC={tools}/{COMPILER}", f"PYTHON={tools}/python3.6",
        f"CPPFLAGS=-idirafter {libraries}/include -idirafter {borrowed}/include",
        f"LDFLAGS=-L{borrowed} -L{libraries}/lib -Wl,-rpath,{libraries}/lib:{borrowed}",
        env={"MAKEFLAGS": None, "CFLAGS": "-O0"}, check=True)
    assert_finds_the_demos_leak(tmp_path / "refaudit", "run", "--", build(DEMO, OPENCL))
