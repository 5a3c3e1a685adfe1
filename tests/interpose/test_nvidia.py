"""NVIDIA's libraries, on stand-ins, and the real CUDA runtime. tests/gpu/check.py runs the same on a GPU."""
import re

import pytest

from api_table import read_table
from support import nvidia
from support.harness import ROOT, SHARED, audit, build, line_of, toolchain


@pytest.fixture
def nccl():
    return build("drivers/nccl.c", "-g0", *SHARED)


def test_descriptors():
    nvidia.assert_descriptors_are_checked(build("drivers/descriptors.c", "-g0", *SHARED))


def test_library_may_cache_any_number_of_descriptors():
    source, cudnn = "programs/caches_descriptors.c", build("drivers/descriptors.c", "-g0", *SHARED)
    program = build(source, build(source, "-DLIBRARY", "-g0", *SHARED, cudnn))
    assert audit(program, "keeps").findings == audit(program, "clears").findings == []
    assert [found[:3] for found in audit(program, "loses").brief()] == [("leak", 1500, "cudnnDescriptor")]
    own_cache = audit(program, "clears", options=["--own", "*caches_descriptors.so"])
    assert [found[:3] for found in own_cache.brief()] == [("hoard", 1500, "cudnnDescriptor")]


@pytest.mark.parametrize("blocks", [1, 0])
@pytest.mark.parametrize("case", ["split", "grouped", "shrink", "grow"])
def test_communicator_made_from_another(nccl, case, blocks):
    nvidia.assert_communicator_is_checked(nccl, case, blocks)


def test_what_the_end_of_a_group_allocates_is_part_of_its_communicator():
    nccl = build("drivers/nccl.c", "-g0", "-DALLOCATES", *SHARED, build("drivers/cuda_without_device.c", *SHARED))
    assert [(f["type"], f["pins"]) for f in nvidia.audit_communicators(nccl, "grouped").findings] == [
        ("ncclComm", [{"type": "CUmemGenericAllocationHandle", "count": 1}])]


@pytest.mark.parametrize("case", ["reused", "unmapped"])
def test_output_that_is_gone_accuses_nobody(nccl, case):
    nvidia.assert_lost_output_is_only_noted(nccl, case)


@pytest.mark.parametrize("case", nvidia.REGISTRATIONS)
def test_registration(nccl, case):
    nvidia.assert_registration_is_checked(nccl, case)


@pytest.mark.parametrize("case", ["no_color", "unwritten"])
def test_call_that_makes_nothing(nccl, case):
    result = nvidia.audit_communicators(nccl, case, blocks=0, keeps_world=1)
    assert result.brief() == [("leak", 1, "ncclComm", line_of(nvidia.COMMUNICATORS, "world"))]
    assert nvidia.audit_communicators(nccl, case, blocks=0).report["notes"] == []


def test_window_made_in_the_background_is_noted(nccl):
    result = nvidia.audit_communicators(nccl, "window", "repaired", blocks=0)
    result.assert_clean()
    assert "ncclCommWindowRegister returned before it had made its handle" in result.stderr


def test_polling_is_not_work(nccl):
    """Otherwise what NCCL's thread makes while the program waits would seem to grow with its work."""
    calls = [nvidia.audit_communicators(nccl, case).processes[0]["calls"] for case in ("nothing", "polls")]
    assert calls == [2, 2]


def test_runtime_of_cuda_13_2_gives_no_note():
    source, folder = "programs/starts_cuda_runtime.c", toolchain("cuda-runtime") / "targets/x86_64-linux/lib"
    libraries = (build("drivers/cuda_without_device.c", *SHARED, "-Wl,-soname,libcuda.so.1,-Bsymbolic",
                       name="libcuda.so.1"), folder / "libcudart.so.13")
    env = {"LD_LIBRARY_PATH": f"{libraries[0].parent}:{folder}"}
    twin = audit(build(source, "-DREPAIRED=1", *libraries), env=env)
    twin.assert_clean()
    assert "cuGraphNodeGetParams" in twin.stdout.split() and twin.report["notes"] == []
    assert audit(build(source, *libraries), env=env).brief() == [
        ("leak", 1, "CUcoredumpCallbackHandle", line_of(source))]


def test_cuda_table_describes_13_2():
    """Every name is known, and no function that is checked has changed since the headers of 13.0."""
    api = read_table(ROOT / "interpose/api/cuda.api")
    header = toolchain("cuda-runtime") / "targets/x86_64-linux/include/cudaTypedefs.h"
    versions = {(name, int(version)) for name, version in re.findall(r"PFN_(cu\w+?)_v(\d{4,5})\)", header.read_text())}
    assert max(version for _, version in versions) == api.newest
    assert {name for name, _ in versions} - set(api.functions) - set(api.plain) == set()
    older = {name for name, version in versions if version <= 13000}
    assert {name for name, version in versions if version > 13000} & older & set(api.functions) == set()
