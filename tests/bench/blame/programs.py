"""The programs, and how they and the shim are built."""
import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from support.harness import BUILD, OPENCL, ROOT, SHARED, SYSTEM_PYTHON, run, toolchain

HERE = Path(__file__).resolve().parent
WORK = BUILD / "blame"
INCLUDE = Path("/usr/include")
CLBLAST = "-l:libclblast.so.1"
PARTS = {
    "tuning": {"hpp_pipeline.cpp": ["-O0"], "boost_series.cpp": ["-O2"], "clblast_descent.c": ["-O0", CLBLAST],
               "clblast_layers.cpp": ["-O2", CLBLAST], "opencv_motion.py": [], "opencv_tiles.py": [],
               "pyopencl_particles.py": [], "sycl_buffers.cpp": ["-O0"]},
    "held-out": {"hpp_tasks.cpp": ["-O2"], "boost_stencil.cpp": ["-O0"], "pyopencl_chunks.py": [],
                 "sycl_streams.cpp": ["-O2"]},
}

WRAPPER_HEADERS = ["CL/opencl.hpp", *(f"boost/compute/{name}.hpp" for name in (
    "buffer", "command_queue", "context", "event", "kernel", "memory_object", "program"))]
MEMBER = r"(object_|m_(?:mem|queue|context|event|kernel|program))"
# A hook goes before a retain or release, so that one which was a tail call still is.
HOOKS = [
    (r"ReferenceHandler<cl_type>::re(?:tain|lease)\(object_\)",
     r"(BLAME_HOOK(blame_next_call_is_for, &object_), \g<0>)"),
    (rf"clRe(?:tain|lease)\w+\({MEMBER}\)", r"(BLAME_HOOK(blame_next_call_is_for, &\1), \g<0>)"),
    (r"(?<!::)clRetainEvent\(event\)", r"(BLAME_HOOK(blame_next_call_is_for, &m_event), \g<0>)"),
    (rf"\b((?:rhs|other)\.{MEMBER}) = (?:0|NULL);", r"BLAME_HOOK(blame_moves, &\2, &\1); \g<0>"),
    (rf"\b{MEMBER} = (?:::)?clCreate\w+\([^;#]*\);", r"\g<0> BLAME_HOOK(blame_adopts, &\1);"),
]


class Program(NamedTuple):
    command: list
    env: dict
    shim: Path


def write_if_changed(path, text):
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return path


def compiled(name, inputs, *command):
    stamp = repr([command, [path.read_bytes() for path in inputs]])
    output = WORK / hashlib.sha1(stamp.encode()).hexdigest()[:12] / name
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        run(*command, "-g", "-o", output, check=True)
    return output


def hooked_headers():
    """Copies of the wrappers that say which object owns each reference, under their usual paths and lines."""
    for name in WRAPPER_HEADERS:
        text = (INCLUDE / name).read_text()
        for pattern, replacement in HOOKS:
            text = re.sub(pattern, replacement, text)
        yield write_if_changed(WORK / "include" / name,
                               f'#include "{HERE}/owners.h"\n#line 1 "{INCLUDE / name}"\n{text}')


def counted_functions(api):
    """Yields a row for each function that makes, retains or releases one handle of a type that can be retained."""
    table = re.sub(r"\n +", " ", (ROOT / f"interpose/api/{api}.api").read_text())
    retainers = {kind: name for name, kind in re.findall(r"^(\w+)\(retain (\w+)\)", table, re.M)
                 if not name.endswith(("Device", "EXT", "KHR", "INTEL"))}
    for names, arguments, rest in re.findall(r"^([\w|]+)\((.*)\)(.*)", table, re.M):
        # Such rows describe older releases.
        if " in " in rest:
            continue
        places = [*enumerate(arguments.split(", ")), (-1, rest.partition("-> ")[2].partition(" with ")[0])]
        effects = [(index, words[0], words[-1]) for index, text in places if (words := text.split())
                   and words[0] in ("new", "retain", "release") and words[-1] in retainers]
        for index, effect, kind in effects[:1]:
            for name in names.split("|"):
                yield f"FUNCTION({name}, {effect}, {kind}, {retainers[kind]}, {index})\n"


def build_shim(api, *libraries):
    rows = write_if_changed(WORK / api / "functions.inc", "".join(counted_functions(api)))
    return compiled("shim.so", [HERE / "shim.c", HERE / "owners.h", rows], "gcc", "-O2", "-Wall", "-Wextra",
                    "-D_GNU_SOURCE", *SHARED, f"-I{rows.parent}", HERE / "shim.c", "-Wl,--no-as-needed", *libraries)


def prepare(part, name):
    source, flags = HERE / part / name, PARTS[part][name]
    env = {"XDG_CACHE_HOME": WORK / "cache", "OCL_ICD_FILENAMES": None, "REFAUDIT_OPTIONS": None}
    if name.startswith("sycl"):
        prefix = toolchain("dpcpp")
        binary = compiled(source.stem, [source], prefix / "bin/icpx", "-fsycl", "-w", source, *flags)
        env.update(LD_LIBRARY_PATH=prefix / "lib", OCL_ICD_VENDORS=prefix / "etc/OpenCL/vendors",
                   UR_ADAPTERS_FORCE_LOAD=prefix / "lib/libur_adapter_opencl.so")
        return Program([binary], env, build_shim("unified_runtime"))

    shim = build_shim("opencl", OPENCL)
    env.update(OCL_ICD_VENDORS="/etc/OpenCL/vendors/pocl.icd", POCL_MAX_PTHREAD_COUNT=1)
    if source.suffix == ".py":
        # OpenCV looks its functions up in the library that it is told to open.
        env.update(OPENCV_OPENCL_DEVICE=":CPU:", OPENCV_OPENCL_RUNTIME=shim, PYTHONHASHSEED=0, OPENBLAS_NUM_THREADS=1)
        return Program([SYSTEM_PYTHON, "-B", source], env, shim)
    binary = compiled(source.stem, [source, *hooked_headers()], "gcc" if source.suffix == ".c" else "g++",
                      "-DCL_TARGET_OPENCL_VERSION=300", "-DCL_HPP_TARGET_OPENCL_VERSION=300",
                      "-DCL_HPP_ENABLE_EXCEPTIONS", "-isystem", WORK / "include", source, *flags, OPENCL)
    return Program([binary], env, shim)
