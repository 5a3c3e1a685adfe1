"""The statuses that mean a lack of memory, against the headers that define them."""
import pytest

from api_table import read_table
from support.harness import DPCPP_RELEASES, ROOT, run, toolchain

TABLES = {path.stem: path for path in (ROOT / "interpose" / "api").rglob("*.api")}
DRIVER_HEADERS = {"opencl": "CL/cl.h", "level_zero": "level_zero/ze_api.h", "hsa": "hsa/hsa.h",
                  "hip": "hip/hip_runtime_api.h", "vulkan": "vulkan/vulkan_core.h"}
# These come with gigabytes of libraries, so tests/gpu/library_statuses.py checks them, outside CI.
LIBRARY_HEADERS = {"cublas": "cublas_v2.h", "cublaslt": "cublasLt.h", "cudnn": "cudnn.h", "cufft": "cufft.h",
                   "curand": "curand.h", "cusolver": "cusolverDn.h", "cusparse": "cusparse.h",
                   "hiprand": "hiprand/hiprand.h", "hipsparse": "hipsparse/hipsparse.h",
                   "rocrand": "rocrand/rocrand.h", "rocsparse": "rocsparse/rocsparse.h",
                   "rocblas": "rocblas/rocblas.h", "hipblas": "hipblas/hipblas.h",
                   "hipblaslt": "hipblaslt/hipblaslt.h", "miopen": "miopen/miopen.h", "hipfft": "hipfft/hipfft.h",
                   "hipsolver": "hipsolver/hipsolver.h"}
WITHOUT_SUCH_A_STATUS = {"nccl", "rocfft", "torch", "user"}


def statuses(name):
    return {text: int(status) for topic, status, text in read_table(TABLES[name]).facts if topic == "runs-out"}


def compile_text(source, *flags):
    return run("g++", "-fsyntax-only", "-w", "-D__HIP_PLATFORM_AMD__", *flags, "-x", "c++", "-", input=source)


def assert_header_agrees(name, header, *flags):
    checks = "".join(f"static_assert({constant} == {status});\n" for constant, status in statuses(name).items())
    done = compile_text(f"#include <{header}>\n{checks}", *flags)
    assert checks and done.returncode == 0, done.stderr


def test_every_table_is_accounted_for():
    assert {name for name in TABLES if not statuses(name)} == WITHOUT_SUCH_A_STATUS
    assert set(TABLES) - WITHOUT_SUCH_A_STATUS == {*DRIVER_HEADERS, *LIBRARY_HEADERS, "cuda", "unified_runtime"}


@pytest.mark.parametrize("name", DRIVER_HEADERS)
def test_driver(name):
    assert_header_agrees(name, DRIVER_HEADERS[name])


def test_cuda():
    assert_header_agrees("cuda", "cuda.h", f"-I{toolchain('cuda-headers')}/targets/x86_64-linux/include")


@pytest.mark.parametrize("release", DPCPP_RELEASES.values())
def test_unified_runtime(release):
    assert_header_agrees("unified_runtime", "ur_api.h", f"-I{toolchain(release)}/include")
