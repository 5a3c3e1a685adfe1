"""Releases that are newer than the tables, and the command that lists what the tables lack."""
import sys

import pytest

from support.harness import OPENCL, ROOT, SHARED, TESTS, audit, build, line_of, run, toolchain

LEAK, UNKNOWN = "programs/leak_events.c", "programs/unknown_functions.c"


@pytest.fixture(scope="module")
def later_release():
    return build(UNKNOWN, "-DLIBRARY", TESTS / "drivers/tiny_opencl.c", *SHARED)


@pytest.mark.parametrize("way, flag", [("linked", "-Wl,-z,lazy"), ("linked", "-Wl,-z,now"), ("linked", "-fno-plt"),
                                       ("dlsym", "-O0"), ("lookup", "-O0"), ("retain", "-O0")])
def test_unknown_function_causes_no_false_error(later_release, way, flag):
    program = build(UNKNOWN, flag, f'-DLOADER="{later_release}"', later_release)
    result = audit(program, way, 0)
    result.assert_clean()
    [note] = result.report["notes"]
    assert "EventLATER" in note
    assert audit(program, way, 2).brief() == [("leak", 2, "cl_event", line_of(UNKNOWN))]


def assert_sees_the_pair(program, env):
    native = run(program, 0, env=env, check=True)
    result = audit(program, 0, env=env)
    result.assert_clean()
    assert (result.stdout, result.report["notes"]) == (native.stdout, [])
    assert audit(program, 3, env=env).brief() == [("leak", 3, "cl_event", line_of(LEAK))]


def with_current_loader(vendors):
    return {"LD_LIBRARY_PATH": toolchain("pocl-7") / "lib", "OCL_ICD_VENDORS": vendors}


def test_driver_whose_table_has_only_tags():
    assert_sees_the_pair(build(LEAK, OPENCL), with_current_loader(build("drivers/asked_by_name.c", *SHARED)))


def test_pocl_7_keeps_its_tag_and_calls_through_its_table_are_seen(tmp_path):
    env = with_current_loader(toolchain("pocl-7") / "etc/OpenCL/vendors/pocl.icd")
    (tmp_path / "tag.c").write_text('#include "opencl_setup.h"\nint main(void) { cl_platform_id id; '
                                    'clGetPlatformIDs(1, &id, NULL); printf("%.8s", *(char **)id); }\n')
    assert audit(build(tmp_path / "tag.c", OPENCL), env=env).stdout == "13LCNEPO"
    assert_sees_the_pair(build(LEAK, OPENCL), env)
    source = "cases/through_dispatch_table.c"
    assert [f["site"]["line"] for f in audit(build(source, OPENCL), env=env).findings] == [line_of(source)]


def test_static_loader_that_asks_by_name():
    program = build(LEAK, TESTS / "programs/static_opencl_loader.c", "-DASKS_BY_NAME")
    assert_sees_the_pair(program, {"DRIVER": build("drivers/asked_by_name.c", *SHARED)})


def gaps(*words):
    return run(sys.executable, "-B", ROOT / "scripts/table_gaps.py", *words)


def test_gaps_in_a_library_and_a_header_are_listed(later_release, tmp_path):
    (tmp_path / "later.h").write_text("/* int cuInCommentFree(); */\n#define cuMacroFree(x) \\\n  cuOtherFree(x);\n"
                                      "CUresult CUDAAPI\ncuThingCreate(CUthing *thing, void (*done)(int));\n"
                                      "typedef int (*cuPointerFree)(void);\nint cuThingPoke(int);\nint cuInit(int);\n")
    done = gaps(later_release, tmp_path)
    assert (done.returncode, done.stdout.splitlines()[:-1]) == (1, [
        "may affect a handle:", "    clReleaseEventLATER", "    clRetainEventLATER", "    cuThingCreate"])
    assert "named as if harmless:\n    cuThingPoke\n" in gaps("--all", tmp_path).stdout


def test_installed_headers_have_no_gap():
    done = gaps(*(f"/usr/include/{name}" for name in ("CL", "level_zero/ze_api.h", "hip/hip_runtime_api.h", "hsa")))
    assert done.returncode == 0, done.stdout


def test_folder_without_functions_is_refused(tmp_path):
    done = gaps(tmp_path)
    assert done.returncode == 2 and "has no header or library" in done.stderr
