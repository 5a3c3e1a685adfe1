"""What must be found in NVIDIA's libraries. CI runs these on stand-ins, and tests/gpu/check.py on the real ones."""
from support.harness import audit, build, line_of

DESCRIPTORS, COMMUNICATORS = "programs/forgets_descriptors.c", "programs/forgets_communicators.c"
FORGOTTEN_DESCRIPTORS = [
    ("tensor", "cudnnDescriptor", "cudnnDestroyTensorDescriptor"),
    ("convolution", "cudnnDescriptor", "cudnnDestroyConvolutionDescriptor"),
    ("backend", "cudnnDescriptor", "cudnnBackendDestroyDescriptor"),
    ("matrix", "cusparseDescriptor", "cusparseDestroySpMat"),
    ("product", "cusparseDescriptor", "cusparseSpGEMM_destroyDescr"),
    ("layout", "cublasLtDescriptor", "cublasLtMatrixLayoutDestroy")]
# These cases, and the type that each forgets to give back to a communicator that lives on.
REGISTRATIONS = {"registration": "ncclRegistration", "window": "ncclWindow"}


def assert_descriptors_are_checked(*libraries):
    result = audit(build(DESCRIPTORS, *libraries))
    assert sorted(result.brief()) == sorted(
        ("leak", 3, kind, line_of(DESCRIPTORS, mark)) for mark, kind, _ in FORGOTTEN_DESCRIPTORS), result.stderr
    advice = {finding["site"]["line"]: finding["help"] for finding in result.findings}
    assert all(destroy in advice[line_of(DESCRIPTORS, mark)] for mark, _, destroy in FORGOTTEN_DESCRIPTORS), advice
    audit(build(DESCRIPTORS, "-DREPAIRED=1", *libraries)).assert_clean()


def audit_communicators(library, *words, blocks=1, keeps_world=None):
    return audit(build(COMMUNICATORS, library), *words,
                 env={"NCCL_COMM_BLOCKING": blocks, "KEEP_WORLD": keeps_world, "NCCL_SOCKET_IFNAME": "lo"})


def assert_communicator_is_checked(library, case, blocks):
    result = audit_communicators(library, case, blocks=blocks)
    assert result.brief() == [("leak", 1, "ncclComm", line_of(COMMUNICATORS, case))], result.stderr
    twin = audit_communicators(library, case, "repaired", blocks=blocks)
    twin.assert_clean()
    assert twin.report["notes"] == [], twin.stderr


def assert_lost_output_is_only_noted(library, case):
    result = audit_communicators(library, case, "repaired", blocks=0)
    result.assert_clean()
    assert "ncclCommSplit returned before it had made its handle" in result.stderr, result.stderr


def assert_registration_is_checked(library, case):
    world = ("leak", 1, "ncclComm", line_of(COMMUNICATORS, "world"))
    result = audit_communicators(library, case, keeps_world=1)
    assert sorted(result.brief()) == [world, ("leak", 1, REGISTRATIONS[case], line_of(COMMUNICATORS, case))], \
        result.stderr
    twin = audit_communicators(library, case, "repaired", keeps_world=1)
    assert twin.brief() == [world], twin.stderr
    # NCCL frees them with their communicator.
    audit_communicators(library, case).assert_clean()
