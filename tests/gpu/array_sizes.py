"""usage: array_sizes.py. Checks the sizes of CUDA's arrays on an NVIDIA GPU. It needs nvcc."""
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.harness import need  # noqa: E402
from support.sizes import CUDA_SIZES, CUDA_START, assert_sizes  # noqa: E402

START = "#include <cuda_runtime_api.h>\n" + CUDA_START + """CHECK(cudaSetDevice(0));
cudaArray_t plain; cudaMipmappedArray_t levels; struct cudaPitchedPtr volume;
struct cudaChannelFormatDesc two_floats = {32, 32, 0, 0, cudaChannelFormatKindFloat};
"""
RUNTIME_SIZES = {
    "cudaMallocArray(&plain, &two_floats, 100, 30, 0)": 100 * 30 * 8,
    "cudaMalloc3DArray(&plain, &two_floats, (struct cudaExtent){10, 20, 30}, 0)": 10 * 20 * 30 * 8,
    "cudaMallocMipmappedArray(&levels, &two_floats, (struct cudaExtent){8, 8, 0}, 3, 0)": (64 + 16 + 4) * 8,
    "cudaMalloc3D(&volume, (struct cudaExtent){100, 3, 5})": 100 * 3 * 5,
}

toolkit = Path(need("nvcc")).resolve().parents[1]
with tempfile.TemporaryDirectory() as folder:
    assert_sizes(Path(folder), START, CUDA_SIZES | RUNTIME_SIZES, f"-I{toolkit}/include", f"-L{toolkit}/lib64",
                 f"-L{toolkit}/lib64/stubs", "-lcudart_static", "-lcuda", "-ldl", "-lrt", "-lstdc++")
print(f"all {len(CUDA_SIZES | RUNTIME_SIZES)} sizes are right")
