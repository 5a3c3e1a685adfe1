"""The API tables against the installed headers."""
import re
from pathlib import Path

import pytest

from abi import fingerprint, name_hash
from api_table import read_table
from support.error_paths import inject
from support.harness import DPCPP_RELEASES, RECORDER, ROOT, SHARED, TOOLCHAINS, audit, build, line_of, run, toolchain
from support.headers import documented, level_zero_tables, prototypes
from table_gaps import ACQUIRES, ENDS, ONLY_SOUNDS_SO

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
# Functions whose only handles are root devices, which have no count.
ROOT_DEVICES_ONLY = {"clGetDeviceIDs"}
# Handles that are declared as a pointer to their type.
POINTED_TO = {"hsa_queue_t", "hipArray", "hipGraphicsResource"}
# Types of ours for what the header declares as memory.
KINDS_OF_POINTER = {"CUaddressRange"}
# The provisional command-buffer extension has changed these, so their entries fit both revisions.
REVISED = re.compile(r"clCommand\w+KHR|clUpdateMutableCommandsKHR")


def table(name):
    return read_table(ROOT / "interpose" / "api" / f"{name}.api")


def handle_type(api, c_type):
    name = re.sub(r"(_ext|_exp)?_handle_t$|_t$|_id$|_khr$|_intel$", "", c_type)
    name = {"ze_physical_mem": "ze_physical_memory", "ur_exp_command_buffer": "ur_command_buffer",
            "hipMemGenericAllocation": "hipMemGenericAllocationHandle"}.get(name, name)
    return name if name in api.types else None


def points_to_handle(parameter):
    return parameter.pointers > (parameter.type in POINTED_TO)


def signature_mistakes(api, function, prototype):
    if len(function.arguments) != len(prototype.parameters):
        yield f"has {len(function.arguments)} arguments, not {len(prototype.parameters)}"
    for argument, parameter in zip(function.arguments, prototype.parameters):
        declared = handle_type(api, parameter.type)
        is_indirect = argument.is_array or argument.role in ("new", "lend")
        if declared and not KINDS_OF_POINTER & {a.type for a in function.arguments} and (
                declared != argument.type or is_indirect != points_to_handle(parameter)):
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
        assert len(list(mistakes(api, {function: declared[function]}))) == 1
        api.functions[function] = entry


def unaccounted(api, declared):
    """The functions that make or end something, by name or by output, with no row for that and no reason."""
    for name, prototype in declared.items():
        has_output = any(handle_type(api, p.type) and points_to_handle(p) and not re.search("Array$|List$|s$", p.name)
                         for p in prototype.parameters[:1])
        if name in api.exempt or ONLY_SOUNDS_SO.search(name):
            continue
        row = api.functions.get(name)
        arguments = [*row.arguments, row.result] if row else []
        changes = {a.type for a in arguments if a.role in ("new", "retain", "release")}
        # An enqueue's event is not what its name speaks of.
        is_covered = row and (row.quirk or any("Enqueue" not in name or "event" not in t for t in changes))
        if (ACQUIRES.search(name) or ENDS.search(name) or has_output) and not is_covered:
            yield name


def declared_for(name):
    if name == "unified_runtime":
        return prototypes("#include <ur_api.h>\n", [f"-I{toolchain('dpcpp')}/include"], r"ur[A-Z]\w+")
    if name == "cuda":
        toolchain("cuda-headers")
    return prototypes(*(HEADERS | LIFETIME_HEADERS)[name])


@pytest.mark.parametrize("name", [*HEADERS, *LIFETIME_HEADERS, "unified_runtime"])
def test_every_acquire_has_a_row_or_a_reason(name):
    assert list(unaccounted(table(name), declared_for(name))) == []


@pytest.mark.parametrize("name, function", [
    ("cuda", "cuMemHostRegister_v2"), ("cuda", "cuExternalMemoryGetMappedBuffer"), ("hip", "hipMemCreate"),
    ("hsa", "hsa_amd_memory_lock"), ("opencl", "clEnqueueSVMMap"), ("unified_runtime", "urVirtualMemReserve")])
def test_acquire_that_is_only_called_plain_is_noticed(name, function):
    api = table(name)
    del api.functions[function]
    api.plain.append(function)
    assert list(unaccounted(api, declared_for(name))) == [function]


@pytest.mark.parametrize("name", LIFETIME_HEADERS)
def test_rows_have_the_headers_signatures(name):
    api = table(name)
    declared = {function: prototype for function, prototype in declared_for(name).items() if function in api.functions}
    assert len(declared) > 25 and list(mistakes(api, declared)) == []


@pytest.mark.parametrize("name, pattern", [
    ("cuda", "cuda-headers/targets/x86_64-linux/include/cuda.h"), ("unified_runtime", "dpcpp/include/ur_api.h")])
def test_injected_status_is_one_that_the_header_allows(name, pattern):
    toolchain(pattern.partition("/")[0])
    api, comments = table(name), documented((TOOLCHAINS / pattern).read_text())
    # No package has the header of what only upstream's Unified Runtime declares.
    failing = {function: failure for function, row in api.functions.items()
               if row.abis != ["upstream"] and (failure := api.failure_of(row))}
    assert len(failing) > 30
    assert [f for f, failure in failing.items() if failure.name not in comments[re.sub(r"_(v\d|ptsz)$", "", f)]] == []


def test_no_release_is_ever_failed():
    tables = [read_table(path) for path in (ROOT / "interpose" / "api").rglob("*.api")]
    failing = [name for api in tables for name, row in api.functions.items() if api.failure_of(row)]
    assert len(failing) > 200 and [name for name in failing if ENDS.search(name)] == []


def test_every_name_that_cuda_can_look_up_is_known():
    api, header = table("cuda"), toolchain("cuda-headers") / "targets/x86_64-linux/include/cudaTypedefs.h"
    names = set(re.findall(r"PFN_(cu\w+?)_v\d{4,5}\)", header.read_text()))
    assert len(names) > 400 and names - set(api.functions) - set(api.plain) == set()


def test_opencl_dispatch_table_has_the_headers_order():
    fields = Path("/usr/include/CL/cl_icd.h").read_text().partition("struct _cl_icd_dispatch")[2]
    assert table("opencl").slots == list(dict.fromkeys(re.findall(r"(cl[A-Z]\w+);", fields)))


@pytest.mark.parametrize("release", DPCPP_RELEASES)
def test_unified_runtime_table_covers_its_header(release):
    prefix, api = toolchain(DPCPP_RELEASES[release]), table("unified_runtime")
    assert api.abis[release].fingerprints == [fingerprint(f"{prefix}/lib/libur_loader.so.0", "ur")]
    api.functions = api.functions_in(release)
    declared = prototypes("#include <ur_api.h>\n", [f"-I{prefix}/include"], r"ur[A-Z]\w+")
    assert len(declared) > 180 and list(mistakes(api, declared)) == []


def test_launch_of_upstream_unified_runtime(tmp_path):
    """No package has this loader, so a stand-in gets two more functions whose names make up its fingerprint."""
    source = "programs/launches_with_arguments.c"
    lacking = table("unified_runtime").abis["upstream"].fingerprints[0] - fingerprint(
        build(source, "-DLIBRARY", *SHARED), "ur")
    names = {name_hash(f"ur{n}"): f"ur{n}" for n in range(200_000)}
    pair = next((name, names[rest]) for value, name in names.items() if (rest := (lacking - value) % 2**32) in names)
    (tmp_path / "more.c").write_text("".join(f"void {name}(void) {{}}" for name in pair))
    (tmp_path / "versions").write_text("LIBUR_LOADER_0.12 { global: ur*; };")
    loader = build(source, "-DLIBRARY", *SHARED, tmp_path / "more.c", f"-Wl,--version-script={tmp_path}/versions")
    assert audit(build(source, loader)).brief() == [("leak", 1, "ur_event", line_of(source))]
    audit(build(source, "-DREPAIRED=1", loader)).assert_clean()
    [leak] = inject(build(source, "-DERROR_PATH", loader)).findings
    assert (leak["site"]["line"], leak["injected"][0]["site"]["line"]) == (line_of(source), line_of(source, "fails"))
    inject(build(source, "-DERROR_PATH", "-DREPAIRED=1", loader)).assert_clean()


def test_level_zero_dispatch_tables_have_the_headers_order():
    api = table("level_zero")
    installed = level_zero_tables(Path("/usr/include/level_zero/ze_ddi.h").read_text())
    assert len(installed) > 15
    for getter, slots in installed.items():
        assert api.tables[getter][:len(slots)] == slots


def test_recorder_exports_only_what_it_intercepts():
    symbols = [line.split()[4:] for line in run("readelf", "-W", "--dyn-syms", RECORDER).stdout.splitlines()[3:]]
    exported = {rest[1].split("@")[0] for _, visibility, *rest in symbols
                if visibility == "DEFAULT" and rest[0] not in ("UND", "ABS")}
    tables = [read_table(path) for path in (ROOT / "interpose" / "api").rglob("*.api")]
    assert exported - {name for api in tables for name in api.functions if name not in api.unexported} == {
        "dlopen", "dlmopen", "dlclose", "dlsym", "dlvsym", "__gmon_start__", "exit",
        "execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve", "popen", "system",
        "posix_spawn", "posix_spawnp", "wait", "wait3", "wait4", "waitid", "waitpid", "wordexp", "_Fork",
        "_exit", "_Exit",
        "__asan_default_options", "refaudit_control"}


def test_recorder_links_only_the_c_library():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", RECORDER).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
