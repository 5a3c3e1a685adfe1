"""What ROCm 7 adds to HIP and HSA, and ROCm's libraries, on stand-ins."""
import re

import pytest

from support.error_paths import inject
from support.harness import OPENCL, SHARED, TESTS, audit, build, line_of


@pytest.fixture
def hip():
    hsa = build("drivers/hsa.c", *SHARED, name="libhsa-runtime64.so")
    return build("drivers/hip.c", *SHARED, hsa, name="libamdhip64.so")


def libraries(hip, lower, upper, *flags):
    def library(source, name, *more):
        return build(f"rocm/{source}", f"-D{name.upper()}", *SHARED, *more, name=f"lib{name}.so")

    beneath = [library("roc_libraries.c", name, hip) for name in lower]
    return [*(library("hip_libraries.c", name, *flags, *beneath) for name in upper), *beneath]


def check_pair(source, *linked):
    """Each mark gives one finding of its type, whatever that handle holds in the layers beneath."""
    lines = enumerate((TESTS / source).read_text().splitlines(), 1)
    marked = [("leak", 1, name, number) for number, line in lines for name in re.findall(r"<- (\w+)", line)]
    result = audit(build(source, *linked))
    assert marked and sorted(result.brief()) == sorted(marked), result.stderr
    audit(build(source, "-DREPAIRED=1", *linked)).assert_clean()
    return result


def test_objects_and_lookup_of_rocm_7(hip):
    check_pair("rocm/forgets_new_objects.c", hip)


def test_objects_of_newer_hsa():
    source = "rocm/newer_hsa.c"
    check_pair(source, build(source, "-DLIBRARY", *SHARED, name="libhsa-runtime64.so"))


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"], ids=["calls", "tail-calls"])
def test_handles_of_libraries(hip, optimisation):
    result = check_pair("rocm/forgets_handles.c", *libraries(
        hip, ["rocblas", "hipblaslt", "rocfft", "miopen"], ["hipblas", "hipsolver", "hipfft"], optimisation))
    advice = " ".join(finding["help"] for finding in result.findings)
    for destroy in ("miopenDestroyConvolutionDescriptor", "miopenDestroySolution", "hipblasLtMatrixLayoutDestroy"):
        assert destroy in advice


def test_sparse_descriptors(hip):
    check_pair("rocm/forgets_sparse_descriptors.c", *libraries(hip, ["rocsparse"], ["hipsparse"]))


def test_plan_of_hipfft_over_cufft_is_not_taken_for_a_pointer():
    source, cufft = "rocm/hipfft_over_cufft.c", build("drivers/math_library.c", *SHARED, OPENCL)
    check_pair(source, build(source, "-DLIBRARY", *SHARED, cufft, name="libhipfft.so"), cufft)


def test_injected_failure_sets_the_last_error_and_the_pointer(hip):
    source = "rocm/checks_in_other_ways.c"
    result = inject(build(source, hip))
    assert [(f["kind"], f["site"]["line"], [i["site"]["line"] for i in f["injected"]]) for f in result.findings] == [
        ("leak", line_of(source, "first"), [line_of(source, "event")])], result.stderr
    inject(build(source, "-DREPAIRED=1", hip)).assert_clean()
