"""NVIDIA's libraries, on stand-ins, and the real CUDA runtime. tests/gpu/check.py runs the same on a GPU."""
import pytest

from support import nvidia
from support.harness import SHARED, build, line_of


@pytest.fixture
def nccl():
    return build("drivers/nccl.c", "-g0", *SHARED)


def test_descriptors():
    nvidia.assert_descriptors_are_checked(build("drivers/descriptors.c", "-g0", *SHARED))


@pytest.mark.parametrize("blocks", [1, 0])
@pytest.mark.parametrize("case", ["split", "grouped", "shrink", "grow"])
def test_communicator_made_from_another(nccl, case, blocks):
    nvidia.assert_communicator_is_checked(nccl, case, blocks)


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
