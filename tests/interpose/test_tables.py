"""The API tables against the installed headers."""
import re
from pathlib import Path

import pytest

from abi import fingerprint
from api_table import TableError, read_table
from support.harness import DPCPP_RELEASES, RECORDER, ROOT, TOOLCHAINS, run, toolchain
from support.headers import level_zero_tables, prototypes

OPENCL_HEADERS = ["cl.h", "cl_ext.h", "cl_gl.h", "cl_egl.h"]
# For each table: what to include, compiler flags, and the pattern of its functions' names.
HEADERS = {
    "opencl": ("".join(f"#include <CL/{name}>\n" for name in OPENCL_HEADERS),
               ["-DCL_TARGET_OPENCL_VERSION=300"], r"cl[A-Z]\w+"),
    "level_zero": ("#include <level_zero/ze_api.h>\n", [], r"ze[A-Z]\w+"),
}
# Of these, the tables hold every function that makes or ends something, but not every use.
LIFETIME_HEADERS = {
    "hsa": ("#include <hsa/hsa_ext_amd.h>\n", [], r"hsa_\w+"),
    "hip": ("#include <hip/hip_runtime_api.h>\n", ["-D__HIP_PLATFORM_AMD__"], r"hip[A-Z]\w+"),
    "cuda": ("#include <cuda.h>\n", [f"-I{TOOLCHAINS}/cuda-headers/targets/x86_64-linux/include"], r"cu[A-Z]\w+"),
}
LIFETIME_WORDS = re.compile(r"(Create|Destroy|Retain|Release|Alloc|Malloc|Free|Load|Unload|Instantiate|Clone$)(?![a-z])"
                            r"|_(create|destroy|allocate|free)(_|$)")
# Functions whose only handles are root devices, which have no count.
ROOT_DEVICES_ONLY = {"clGetDeviceIDs"}
# Handles that are declared as a pointer to their type.
POINTED_TO = {"hsa_queue", "hipArray"}
# The provisional command-buffer extension has changed these, so their entries fit both revisions.
REVISED = re.compile(r"clCommand\w+KHR|clUpdateMutableCommandsKHR")


def table(name):
    return read_table(ROOT / "interpose" / "api" / f"{name}.api")


def handle_type(api, c_type):
    name = re.sub(r"(_ext|_exp)?_handle_t$|_t$|_id$|_khr$|_intel$", "", c_type)
    name = {"ze_physical_mem": "ze_physical_memory", "ur_exp_command_buffer": "ur_command_buffer"}.get(name, name)
    return name if name in api.types else None


def signature_mistakes(api, function, prototype):
    if len(function.arguments) != len(prototype.parameters):
        yield f"has {len(function.arguments)} arguments, not {len(prototype.parameters)}"
    for argument, parameter in zip(function.arguments, prototype.parameters):
        declared = handle_type(api, parameter.type)
        is_indirect = argument.is_array or argument.role in ("new", "lend")
        if declared and (declared != argument.type or is_indirect != (parameter.pointers > (declared in POINTED_TO))):
            yield f"{parameter.name} is a {declared}{'*' * parameter.pointers}"
        if argument.role in ("new", "lend", "status", "written") and not parameter.pointers:
            yield f"{parameter.name} is not an output"
        if argument.role in ("count", "bytes") and parameter.pointers:
            yield f"{parameter.name} is not a number"
        if parameter.type in ("float", "double") and not parameter.pointers:
            yield f"{parameter.name} travels in a register that the entry code does not save"
    if (handle_type(api, prototype.result.type) or function.result.type) != function.result.type:
        yield f"returns a {prototype.result.type}"


def mistakes(api, declared):
    for name, prototype in declared.items():
        types = [prototype.result.type] + [parameter.type for parameter in prototype.parameters]
        if name in api.functions and not REVISED.fullmatch(name):
            yield from (f"{name}: {m}" for m in signature_mistakes(api, api.functions[name], prototype))
        elif name in api.functions or name in ROOT_DEVICES_ONLY:
            continue
        elif name not in api.plain:
            yield f"{name} is missing"
        elif any(handle_type(api, c_type) for c_type in types) and not REVISED.fullmatch(name):
            yield f"{name} touches a handle, but is listed as plain"


@pytest.mark.parametrize("name", HEADERS)
def test_table_covers_the_headers(name):
    declared = prototypes(*HEADERS[name])
    assert len(declared) > 100
    assert list(mistakes(table(name), declared)) == []


@pytest.mark.parametrize("name", HEADERS)
def test_deleting_any_entry_is_noticed(name):
    api, declared = table(name), prototypes(*HEADERS[name])
    for function in set(api.functions) & set(declared):
        entry = api.functions.pop(function)
        assert list(mistakes(api, {function: declared[function]})) == [f"{function} is missing"]
        api.functions[function] = entry


@pytest.mark.parametrize("name", LIFETIME_HEADERS)
def test_table_covers_every_create_and_destroy(name):
    if name == "cuda":
        toolchain("cuda-headers")
    api = table(name)
    declared = {function: prototype for function, prototype in prototypes(*LIFETIME_HEADERS[name]).items()
                if function in api.functions or LIFETIME_WORDS.search(function) and "InClone" not in function}
    assert len(declared) > 25
    assert [mistake for mistake in mistakes(api, declared) if "listed as plain" not in mistake] == []


@pytest.mark.parametrize("release", DPCPP_RELEASES)
def test_unified_runtime_table_covers_its_header(release):
    prefix, api = toolchain(DPCPP_RELEASES[release]), table("unified_runtime")
    assert api.abis[release].fingerprint == fingerprint(f"{prefix}/lib/libur_loader.so.0", "ur")
    api.functions = api.functions_in(release)
    declared = prototypes("#include <ur_api.h>\n", [f"-I{prefix}/include"], r"ur[A-Z]\w+")
    assert len(declared) > 180 and list(mistakes(api, declared)) == []


def test_level_zero_dispatch_tables_have_the_headers_order():
    api = table("level_zero")
    installed = level_zero_tables(Path("/usr/include/level_zero/ze_ddi.h").read_text())
    assert len(installed) > 15
    for getter, slots in installed.items():
        assert api.tables[getter][:len(slots)] == slots


def test_recorder_exports_only_what_it_intercepts():
    exported = set(run("nm", "-D", "--defined-only", "--without-symbol-versions", "-j", RECORDER).stdout.split())
    tables = [read_table(path) for path in (ROOT / "interpose" / "api").rglob("*.api")]
    assert exported - {name for api in tables for name in api.functions} == {
        "dlopen", "dlmopen", "dlclose", "dlsym", "dlvsym", "__gmon_start__", "exit",
        "execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve", "popen", "system",
        "posix_spawn", "posix_spawnp", "GLIBC_2.15", "__asan_default_options", "refaudit_control"}


def test_recorder_links_only_the_c_library():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", RECORDER).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_mistake_in_a_table_names_its_line(tmp_path):
    (tmp_path / "bad.api").write_text("api bad\n\nbadCreate(new bad_thing)\n")
    with pytest.raises(TableError, match=r"bad.api:3: unknown type or role 'bad_thing'"):
        read_table(tmp_path / "bad.api")
