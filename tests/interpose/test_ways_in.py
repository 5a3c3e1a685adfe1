"""Every way that a program can reach a loader is seen, and each call counts once."""
import os
import shutil
from pathlib import Path

import pytest

from support.harness import (OPENCL, RECORDER, REFAUDIT, SHARED, SYSTEM_PYTHON, TESTS, audit, build,
                             level_zero_env, line_of, need, preloaded, run)

LEAK = "programs/leak_events.c"
PLUGIN = "programs/plugin.c"


def leaked_lines(result):
    lines = {}
    for kind, count, _, line in result.brief():
        assert kind == "leak", result.stderr
        lines[line] = lines.get(line, 0) + count
    return lines


@pytest.fixture
def bundled_loader(tmp_path):
    """A copy of the real loader with another file name and soname, as wheels carry it."""
    original = Path(run("gcc", "-print-file-name=libOpenCL.so.1").stdout.strip()).read_bytes()
    copy = tmp_path / "libBundle.so.1"
    copy.write_bytes(original.replace(b"libOpenCL.so.1\0", b"libBundle.so.1\0"))
    return copy


@pytest.mark.parametrize("flags", ["-O2", "-fno-plt", "-Wl,-z,now", "-no-pie -fno-pic"])
def test_linked_with_versioned_symbols(flags):
    program = build(LEAK, *flags.split(), OPENCL)
    assert "clCreateUserEvent@OPENCL_1.1" in run("nm", "-D", program).stdout
    result = audit(program, 2)
    assert (leaked_lines(result), result.processes[0]["calls"]) == ({line_of(LEAK): 2}, 7)


@pytest.mark.parametrize("versioned", [[], ["dlvsym"]])
def test_looked_up(versioned, bundled_loader):
    for loader in ("libOpenCL.so.1", bundled_loader):
        result = audit(build("programs/looks_up.c"), loader, *versioned)
        assert leaked_lines(result) == {line_of("programs/looks_up.c"): 1}
        assert result.processes[0]["calls"] == 3


@pytest.mark.parametrize("flags", [os.RTLD_LAZY, os.RTLD_NOW | os.RTLD_GLOBAL,
                                   os.RTLD_LAZY | os.RTLD_DEEPBIND, os.RTLD_NOW | os.RTLD_DEEPBIND])
@pytest.mark.parametrize("linking", ["-O0", "-fno-plt -Wl,-z,relro,-z,now"])
def test_plugin_closed_before_exit(flags, linking):
    plugin = build(PLUGIN, *SHARED, *linking.split(), OPENCL)
    result = audit(build("programs/plugin_host.c"), flags, 2, plugin)
    assert leaked_lines(result) == {line_of(PLUGIN, "constructor"): 1, line_of(PLUGIN): 2,
                                    line_of(PLUGIN, "lookup"): 2}


def test_plugin_with_a_bundled_loader_and_a_relative_path(bundled_loader):
    plugin = build(PLUGIN, *SHARED, bundled_loader, f"-Wl,-rpath,{bundled_loader.parent}")
    result = audit(build("programs/plugin_host.c"), os.RTLD_LAZY, 1, "./plugin.so", cwd=plugin.parent)
    assert sum(leaked_lines(result).values()) == 3
    assert result.findings[0]["site"]["module"] == str(plugin)


@pytest.mark.parametrize("loader", ["debian", "current"])
@pytest.mark.parametrize("placement", ["program", "library", "optimised library"])
def test_static_level_zero_loader(loader, placement):
    source, forwarder = "cases/dropped_level_zero_events.c", "programs/static_loader.c"
    part = TESTS / forwarder if placement == "program" else build(
        forwarder, *SHARED, "-O2" if "optimised" in placement else "-O0")
    result = audit(build(source, part), env=level_zero_env(loader))
    assert result.brief() == [("leak", 17335, "ze_event", line_of(source))], result.stderr
    assert result.totals["ze_event"]["created"] == 17335


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_static_opencl_loader(optimisation):
    program = build("programs/leak_events.c", TESTS / "programs/static_opencl_loader.c", optimisation)
    env = {"DRIVER": Path(os.environ["OCL_ICD_VENDORS"]).read_text().strip()}
    audit(program, 0, env=env).assert_clean()
    assert audit(program, 3, env=env).brief() == [("leak", 3, "cl_event", line_of("programs/leak_events.c"))]


@pytest.mark.parametrize("way", ["tail", "nested", "jump"])
def test_dispatch_table_in_and_after_callbacks(way):
    result = audit(build("programs/table_in_callbacks.c", "-O2", OPENCL), way)
    result.assert_clean()
    assert result.totals["cl_mem"]["released"] == 2


def test_opencv_which_opens_the_loader_itself():
    command = [SYSTEM_PYTHON, TESTS / "programs/opencv_blur.py"]
    env = {"OPENCV_OPENCL_DEVICE": ":CPU:"}
    result = audit(*command, env=env, options=["--no-stock-suppressions"])
    assert result.stdout == run(*command, env=env).stdout and result.stdout.startswith("True")
    assert result.totals["cl_mem"]["created"] >= 2 and result.totals["cl_kernel"]["created"] >= 1
    assert {f["type"] for f in result.report["findings"] if f["kind"] == "kept"} >= {"cl_context"}
    result.assert_clean()


@pytest.mark.parametrize("order", ["{ours}:{other}", "{other} {ours}"])
def test_beside_another_preload(order):
    other = build("programs/other_preload.c", *SHARED)
    done = preloaded(build(LEAK, OPENCL), 3, env={"LD_PRELOAD": order.format(ours=RECORDER, other=other)})
    assert "the other preload saw 3" in done.stdout
    assert "leak: 3 cl_event" in done.stderr and f"leak_events.c:{line_of(LEAK)}" in done.stderr


def test_two_copies_of_the_recorder_count_once(tmp_path):
    env = {"LD_PRELOAD": shutil.copy(RECORDER, tmp_path)}
    looks_up = "programs/looks_up.c"
    for source, command in ((LEAK, [build(LEAK, OPENCL)]), (looks_up, [build(looks_up), "libOpenCL.so.1"])):
        result = audit(*command, env=env)
        assert (leaked_lines(result), len(result.processes)) == ({line_of(source): 1}, 1)


def test_run_adds_to_an_existing_preload():
    result = audit(build(LEAK, OPENCL), 3, env={"LD_PRELOAD": build("programs/other_preload.c", *SHARED)})
    assert "the other preload saw 3" in result.stdout and leaked_lines(result) == {line_of(LEAK): 3}


def test_oclgrind_which_is_a_preload_itself():
    done = run(need("oclgrind"), REFAUDIT, "run", "--", build(LEAK, OPENCL), 3)
    assert done.returncode == 23 and "leak: 3 cl_event" in done.stderr


def test_static_program_is_explained():
    result = audit(build("programs/empty.c", "-static"))
    assert result.verdict == "nothing-seen" and "statically linked" in result.stderr


def test_setuid_program_is_explained(tmp_path):
    program = tmp_path / "app"
    program.write_bytes(build("programs/empty.c").read_bytes())
    if os.getuid() == 0:
        os.chown(program, 65534, -1)
        program.chmod(0o4755)
    result = audit(*([program] if os.getuid() == 0 else [need("mount"), "--version"]))
    assert result.verdict == "nothing-seen" and "setuid" in result.stderr
