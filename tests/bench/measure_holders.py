"""Measures how often kept handles are called kept, and lost ones lost, under each allocator.

usage: measure_holders.py FIRST_SEED COUNT
"""
import ctypes.util
import os
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import OPENCL, SHARED, audit, build, missing  # noqa: E402

ALLOCATORS = ["glibc", "jemalloc", "tcmalloc_minimal", "asan"]


def library_user(*flags, library_flags=("-g0",)):
    library = build("programs/keeping_library.c", *SHARED, *library_flags, *flags, OPENCL)
    return build("programs/uses_library.c", *flags, "-Wl,--no-as-needed", library, OPENCL)


def judge(allocator, seed):
    """Returns, for each stack, its style, the right kind, and whether all its handles got that kind."""
    if allocator == "asan":
        command, env = ["setarch", "-R", library_user("-fsanitize=address")], {"ASAN_OPTIONS": "detect_leaks=0"}
    elif allocator == "glibc":
        command, env = [library_user()], {}
    else:
        command = [library_user()]
        env = {"LD_PRELOAD": ctypes.util.find_library(allocator) or missing(f"lib{allocator} is not installed")}
    result = audit(*command, "library_generate", seed, env=env, options=["--verbose"])
    kinds = {}
    for finding in result.report["findings"]:
        kinds.setdefault(finding["stack"][1]["function"], set()).add(finding["kind"])
    return [(style, kind, kinds[site] == {kind} if kind == "kept" else kind in kinds[site])
            for site, kind, style in map(str.split, result.stdout.splitlines())]


if __name__ == "__main__":
    os.environ.setdefault("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
    for name in ALLOCATORS:
        rows = [row for seed in range(int(sys.argv[2])) for row in judge(name, int(sys.argv[1]) + seed)]
        for kind in ("kept", "leak"):
            results = [is_right for _, right_kind, is_right in rows if right_kind == kind]
            misses = Counter(style for style, right_kind, is_right in rows if right_kind == kind and not is_right)
            print(f"{name}: {sum(results)} of {len(results)} stacks rightly {kind}; wrong: {dict(misses)}")
