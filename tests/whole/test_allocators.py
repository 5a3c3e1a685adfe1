"""Lost or kept, in memory that is easy to misjudge, under each allocator."""
import ctypes.util
from collections import Counter

import pytest

from support.harness import OPENCL, SHARED, audit, build, missing

UNSURE = "lost and kept could not be told apart for sure"


@pytest.fixture(params=["glibc", "jemalloc", "tcmalloc_minimal"])
def allocator(request):
    if request.param == "glibc":
        return {}
    return {"LD_PRELOAD": ctypes.util.find_library(request.param) or missing(f"lib{request.param} is not installed")}


def call(function, count, *flags, env=None):
    library = build("programs/awkward_blocks.c", *SHARED, "-g0", OPENCL)
    program = build("programs/uses_library.c", *flags, "-Wl,--no-as-needed", library, OPENCL)
    return audit(program, function, count, env=env)


def holders(result, handle_type="cl_event"):
    counts = Counter()
    for finding in result.report["findings"]:
        if finding["type"] == handle_type:
            counts[finding["holder"]["state"]] += finding["count"]
    return counts


def summary(result):
    return result.stderr.splitlines()[-1]


@pytest.mark.parametrize("function", ["keep_in_recycled_blocks", "keep_in_locked_blocks", "keep_in_advised_blocks",
                                      "keep_in_sealed_blocks", "keep_behind_inner_pointers",
                                      "keep_in_blocks_of_new_glibc"])
def test_handle_in_an_awkward_block_is_kept(allocator, function):
    result = call(function, 10, env=allocator)
    assert (result.status, holders(result)) == (0, {"held": 10})
    assert UNSURE not in summary(result)


@pytest.mark.parametrize("function", ["lose_in_freed_blocks", "lose_in_cache_of_other_thread"])
@pytest.mark.parametrize("count", [5, 4000])
def test_handle_in_a_freed_block_is_lost(allocator, function, count):
    result = call(function, count, env=allocator)
    assert (result.status, holders(result)) == (23, {"lost": count})


def test_memory_of_no_allocator_holds_but_the_summary_is_unsure(allocator):
    result = call("keep_in_distant_mapping", 10, env=allocator)
    assert (result.status, holders(result)) == (0, {"held": 10})
    assert UNSURE in summary(result) and "no known allocator" in result.stderr


def test_mapping_between_the_segments_of_a_module_holds():
    result = call("keep_between_segments", 10, "-Wl,-z,max-page-size=0x200000,-z,separate-code")
    assert (result.status, holders(result)) == (0, {"held": 10})


def test_recorders_own_memory_holds_nothing():
    assert holders(call("lose_mappings_among_stray_pointers", 20), "cl_mapping") == {"lost": 20}


def test_summary_is_unsure_under_an_unknown_allocator():
    result = call("keep_in_recycled_blocks", 10, env={"LD_PRELOAD": str(build("programs/bump_allocator.c", *SHARED))})
    assert holders(result) == {"held": 10}
    assert UNSURE in summary(result) and "the program's malloc is not one that refaudit can read" in result.stderr
