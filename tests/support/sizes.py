"""Programs that leak one object on each line, so that the report gives each object's size."""
from .harness import audit, build

CUDA_START = """#include "check.h"
#include <cuda.h>
CUarray array; CUmipmappedArray mipmap; CUdeviceptr pointer; size_t pitch;
#define FLAT(...) cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){__VA_ARGS__})
#define SOLID(...) cuArray3DCreate(&array, &(CUDA_ARRAY3D_DESCRIPTOR){__VA_ARGS__})
#define MIPMAP(levels, ...) cuMipmappedArrayCreate(&mipmap, &(CUDA_ARRAY3D_DESCRIPTOR){__VA_ARGS__}, levels)
int main(void) { CHECK(cuInit(0));
"""
# Calls that a real GPU accepts too.
CUDA_SIZES = {
    "FLAT(100, 0, CU_AD_FORMAT_FLOAT, 1)": 100 * 4,
    "FLAT(100, 30, CU_AD_FORMAT_HALF, 4)": 100 * 30 * 8,
    "SOLID(10, 20, 30, CU_AD_FORMAT_SIGNED_INT8, 2)": 10 * 20 * 30 * 2,
    "SOLID(10, 0, 7, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED)": 10 * 7 * 4,
    "SOLID(64, 32, 0, CU_AD_FORMAT_BC1_UNORM, 4)": 16 * 8 * 8,
    "SOLID(512, 512, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SPARSE)": 0,
    "SOLID(512, 512, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_DEFERRED_MAPPING)": 0,
    "MIPMAP(2, 8, 8, 8, CU_AD_FORMAT_FLOAT, 1)": (512 + 64) * 4,
    "MIPMAP(99, 8, 2, 0, CU_AD_FORMAT_FLOAT, 1)": (16 + 4 + 2 + 1) * 4,
    "MIPMAP(2, 8, 8, 5, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED)": (64 + 16) * 5 * 4,
    "MIPMAP(2, 8, 8, 6, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_CUBEMAP)": (64 + 16) * 6 * 4,
    "cuMemAllocPitch(&pointer, &pitch, 100, 3, 4)": 300,
}


def audit_calls(folder, start, calls, *flags, compiler=None, env=None):
    """`start` opens main. Each call must give 0."""
    source = folder / "sizes.c"
    source.write_text(start + "".join(f"CHECK({call});\n" for call in calls) + "}\n")
    return audit(build(source, *flags, compiler=compiler), env=env)


def assert_sizes(folder, start, expected, *flags, **how):
    result = audit_calls(folder, start, expected, *flags, **how)
    by_line = {f["site"]["line"]: f["bytes"] for f in result.findings if f["site"]["file"].endswith("sizes.c")}
    found = {call: by_line.get(line) for line, call in enumerate(expected, start.count("\n") + 1)}
    wrong = [f"{call}: {found[call]}, not {size}" for call, size in expected.items() if found[call] != size]
    assert not wrong, "\n".join([*wrong, result.stderr[:2000]])
    return result
