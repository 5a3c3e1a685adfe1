"""The bytes of images and arrays. The programs take their layouts and constants from the real headers."""
import re
from pathlib import Path

import pytest

from api_table import read_table
from support.harness import (DPCPP_RELEASES, LEVEL_ZERO, OPENCL, ROOT, SHARED, build, intel_env, level_zero_env,
                             run, toolchain)
from support.sizes import CUDA_SIZES, CUDA_START, assert_sizes, audit_calls

# Creates whose memory belongs to another handle or process.
OWNS_NO_MEMORY = re.compile(r"Import|Ipc|IPC|_ipc_|_import_|interop|External|NativeHandle|CreateFrom|View|SubBuffer"
                            r"|Partition|RetainAllocation|retain_alloc|Multicast")
# Their descriptors date from before CUDA 3.2, and have another layout.
OBSOLETE = {"cuArrayCreate", "cuArray3DCreate"}
VIDEO_BITS = {name: bits for bits, names in {
    8: "Y8 P8 IA44 AI44 400P", 12: "NV12 I420 YV12", 16: "NV16 YUY2 YUYV VYUY YVYU UYVY Y16 A8P8 422H 422V",
    24: "P010 P012 P016 444P RGBP BRGP Y444_PLANAR8 YUV444_8bit_SemiPlanar", 32: "P210 P216 Y210 Y216 AYUV Y410",
    48: "Y444_PLANAR10 YUV444_16bit_SemiPlanar", 64: "Y416"}.items() for name in names.split()}


def constants(header, prefix):
    names = set(re.findall(rf"^\s*{prefix}(\w+)\s*=", Path(header).read_text(), re.M)) - {"MAX", "FORCE_UINT32"}
    assert len(names) >= 8
    return sorted(names)


def test_every_create_has_a_size_unless_its_memory_is_anothers():
    checked = 0
    for api in map(read_table, (ROOT / "interpose" / "api").rglob("*.api")):
        for row in [*api.functions.values(), *api.variants]:
            flags = [api.types[a.type].flags for a in [*row.arguments, row.result] if a.role == "new"]
            if any("sized" in words and "view" not in words for words in flags) and row.name not in OBSOLETE:
                has_size = bool(row.quirk) or any(argument.role == "bytes" for argument in row.arguments)
                assert has_size != bool(OWNS_NO_MEMORY.search(row.name)), row.name
                checked += 1
    assert checked > 80


@pytest.fixture
def cuda_headers():
    return toolchain("cuda-headers") / "targets/x86_64-linux/include"


@pytest.fixture
def cuda(cuda_headers):
    return f"-I{cuda_headers}", build("drivers/arrays.c", *SHARED, name="libcuda.so")


def test_cuda_arrays(tmp_path, cuda):
    expected = CUDA_SIZES | {
        "MIPMAP(0, 8, 8, 0, CU_AD_FORMAT_FLOAT, 1)": 64 * 4,
        "MIPMAP(4, 8, 8, 0, CU_AD_FORMAT_BC7_UNORM, 4)": (4 + 1 + 1 + 1) * 16,
        "FLAT(8, 8, 0x7777, 1)": 0,
        "cuArrayCreate(&array, NULL)": 0,
        "cuArray3DCreate(&array, (void *)8)": 0,
        "cuExternalMemoryGetMappedBuffer(&pointer, NULL, &(CUDA_EXTERNAL_MEMORY_BUFFER_DESC){0, 4096})": 0,
        "cuExternalMemoryGetMappedMipmappedArray(&mipmap, NULL, NULL)": 0}
    result = assert_sizes(tmp_path, CUDA_START, expected, *cuda)
    assert result.report["peak"]["bytes"] == sum(expected.values())


def test_cuda_lookup_decides_the_descriptors_layout(tmp_path, cuda):
    start = CUDA_START + """__typeof__(cuArray3DCreate) *old, *new;
        CHECK(cuGetProcAddress("cuArray3DCreate", (void **)&new, 3020, 0, NULL));
        CHECK(cuGetProcAddress("cuArray3DCreate", (void **)&old, 2000, 0, NULL));
        CUDA_ARRAY3D_DESCRIPTOR cube = {2, 3, 4, CU_AD_FORMAT_FLOAT, 1};\n"""
    assert_sizes(tmp_path, start, {"new(&array, &cube)": 96, "old(&array, &cube)": 0}, *cuda)


def test_descriptor_that_runs_into_an_unmapped_page(tmp_path, cuda):
    start = "#include <sys/mman.h>\n" + CUDA_START + """
        char *pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(mprotect(pages + (1 << 16), 1 << 16, PROT_NONE));\n"""
    assert_sizes(tmp_path, start, {"cuArray3DCreate(&array, (void *)(pages + (1 << 16) - 8))": 0}, *cuda)


def cuda_pixel_bits(name):
    """With two channels, where the format leaves that open."""
    if block := re.match(r"BC(\d)", name):
        return 4 if block[1] in "14" else 8
    if integer := re.fullmatch(r"\w+_INT(\d+)(?:X(\d))?", name):
        return int(integer[1]) * int(integer[2] or 2)
    return (VIDEO_BITS | {"HALF": 32, "FLOAT": 64, "UNORM_INT_101010_2": 32})[name]


def test_every_cuda_format(tmp_path, cuda, cuda_headers):
    assert_sizes(tmp_path, CUDA_START, {f"FLAT(8, 4, CU_AD_FORMAT_{name}, 2)": 4 * cuda_pixel_bits(name)
                                        for name in constants(cuda_headers / "cuda.h", "CU_AD_FORMAT_")}, *cuda)


HIP_START = """#include "amd_setup.h"
hipArray_t array; hipMipmappedArray_t mipmap; hipPitchedPtr volume; void *pointer; size_t pitch;
hipChannelFormatDesc two_floats = {32, 32, 0, 0, hipChannelFormatKindFloat};
extern int stand_in_is_full;
int main(void) { CHECK(hipInit(0));
"""


def hip():
    return build("drivers/arrays.c", "-DHIP", *SHARED, name="libamdhip64.so")


def test_hip_arrays(tmp_path):
    assert_sizes(tmp_path, HIP_START, {
        "hipMallocArray(&array, &two_floats, 100, 0, 0)": 100 * 8,
        "hipMallocArray(&array, &two_floats, 100, 30, 0)": 100 * 30 * 8,
        "hipMallocArray(&array, NULL, 100, 30, 0)": 0,
        "hipMalloc3DArray(&array, &two_floats, (hipExtent){10, 20, 30}, 0)": 10 * 20 * 30 * 8,
        "hipMalloc3DArray(&array, (void *)8, (hipExtent){10, 20, 30}, 0)": 0,
        "hipMallocMipmappedArray(&mipmap, &two_floats, (hipExtent){8, 8, 8}, 2, 0)": (512 + 64) * 8,
        "hipMallocMipmappedArray(&mipmap, &two_floats, (hipExtent){8, 8, 5}, 3, hipArrayLayered)": 84 * 5 * 8,
        "hipMallocMipmappedArray(&mipmap, &two_floats, (hipExtent){8, 8, 6}, 2, hipArrayCubemap)": 80 * 6 * 8,
        "hipArray3DCreate(&array, &(HIP_ARRAY3D_DESCRIPTOR){2, 3, 5, HIP_AD_FORMAT_HALF, 4})": 30 * 8,
        "hipMipmappedArrayCreate(&mipmap, &(HIP_ARRAY3D_DESCRIPTOR){4, 4, 0, HIP_AD_FORMAT_FLOAT, 1}, 2)": 20 * 4,
        "hipMalloc3D(&volume, (hipExtent){100, 3, 5})": 1500,
        "hipMallocPitch(&pointer, &pitch, 100, 3)": 300,
        "hipExternalMemoryGetMappedBuffer(&pointer, NULL, &(hipExternalMemoryBufferDesc){0, 4096})": 0,
        **{f"hipArrayCreate(&array, &(HIP_ARRAY_DESCRIPTOR){{8, 4, HIP_AD_FORMAT_{name}, 2}})":
           4 * cuda_pixel_bits(name) for name in constants("/usr/include/hip/driver_types.h", "HIP_AD_FORMAT_")
           }}, hip())


def test_refused_array_is_an_exhaustion_with_its_size(tmp_path):
    result = audit_calls(tmp_path, HIP_START + "stand_in_is_full = 1;\n",
                         ["hipMallocArray(&array, &two_floats, 100, 30, 0) != hipErrorOutOfMemory"], hip())
    assert [(f["kind"], f["call"], f["bytes"]) for f in result.report["findings"]] == [
        ("exhaustion", "hipMallocArray", 24000)], result.stderr


LEVEL_ZERO_START = """#include "level_zero_setup.h"
ze_image_handle_t image, view; void *pointer;
ze_external_memory_import_fd_t import = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD};
ze_base_desc_t first = {ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, &import}, circle = {0, &circle};
#define SHAPE(next, type, layout, ...) &(ze_image_desc_t){ZE_STRUCTURE_TYPE_IMAGE_DESC, next, 0, \\
    ZE_IMAGE_TYPE_##type, {ZE_IMAGE_FORMAT_LAYOUT_##layout, ZE_IMAGE_FORMAT_TYPE_UINT}, __VA_ARGS__}
#define IMAGE(...) zeImageCreate(gpu.context, gpu.device, SHAPE(__VA_ARGS__), &image)
int main(void) { struct gpu gpu = gpu_open();
"""


def test_level_zero_images_on_intels_driver(tmp_path):
    assert_sizes(tmp_path, LEVEL_ZERO_START, {
        "IMAGE(NULL, 1D, 32, 100, 1, 1, 0)": 100 * 4,
        "IMAGE(NULL, 1DARRAY, 16, 100, 1, 1, 7)": 100 * 7 * 2,
        "IMAGE(NULL, 2DARRAY, 8, 100, 30, 1, 7)": 100 * 30 * 7,
        "IMAGE(NULL, 3D, 32_32_32_32, 10, 20, 30, 0)": 10 * 20 * 30 * 16,
        "IMAGE(NULL, 2D, 8_8_8_8, 100, 30, 1, 0)": 100 * 30 * 4,
        "zeImageViewCreateExp(gpu.context, gpu.device, SHAPE(NULL, 2D, 32, 100, 30, 1, 0), image, &view)": 0,
    }, LEVEL_ZERO, env=level_zero_env(driver="intel"))


def test_level_zero_layouts_imports_and_bad_descriptors(tmp_path):
    layouts = constants("/usr/include/level_zero/ze_api.h", "ZE_IMAGE_FORMAT_LAYOUT_")
    device, host = "&(ze_device_mem_alloc_desc_t){.pNext = %s}", "&(ze_host_mem_alloc_desc_t){.pNext = %s}"
    assert_sizes(tmp_path, LEVEL_ZERO_START, {
        "IMAGE(NULL, BUFFER, 32, 100, 9, 9, 9)": 100,
        "IMAGE(NULL, 1D, 32, 100, 9, 9, 9)": 400,
        "IMAGE(&first, 2D, 32, 8, 8)": 0,
        "IMAGE(&circle, 2D, 32, 8, 8)": 256,
        "IMAGE((void *)8, 2D, 32, 8, 8)": 256,
        "zeImageCreate(gpu.context, gpu.device, (void *)8, &image)": 0,
        f"zeMemAllocDevice(gpu.context, {device % '&import'}, 64, 8, gpu.device, &pointer)": 0,
        f"zeMemAllocDevice(gpu.context, {device % '&circle'}, 64, 8, gpu.device, &pointer)": 64,
        f"zeMemAllocHost(gpu.context, {host % '&first'}, 64, 8, &pointer)": 0,
        f"zeMemAllocShared(gpu.context, {device % 0}, {host % '&import'}, 64, 8, gpu.device, &pointer)": 0,
        **{f"IMAGE(NULL, 2D, {name}, 8, 4)": 4 * (VIDEO_BITS.get(name) or sum(map(int, name.split("_"))))
           for name in layouts}}, LEVEL_ZERO, env=level_zero_env())


def test_opencl_images_on_intels_driver(tmp_path):
    start = """#include "opencl_setup.h"
        #define IMAGE(type, levels, ...) !clCreateImage(gpu.context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, \\
            &(cl_image_desc){CL_MEM_OBJECT_IMAGE##type, __VA_ARGS__, .num_mip_levels = levels}, NULL, NULL)
        int main(void) { struct gpu gpu = gpu_open();\n"""
    assert_sizes(tmp_path, start, {
        "IMAGE(1D, 0, 100, 9, 9, 9)": 100 * 4,
        "IMAGE(2D, 0, 100, 30, 9, 9)": 100 * 30 * 4,
        "IMAGE(1D_ARRAY, 2, 8, 9, 9, 5)": (8 + 4) * 5 * 4,
        "IMAGE(2D, 3, 8, 8, 9, 9)": (64 + 16 + 4) * 4,
        "IMAGE(2D_ARRAY, 2, 8, 8, 9, 5)": (64 + 16) * 5 * 4,
        "IMAGE(3D, 2, 8, 8, 8, 9)": (512 + 64) * 4}, OPENCL, env=intel_env())


def test_opencl_descriptor_that_the_driver_never_reads(tmp_path):
    start = '#include "opencl_setup.h"\nint main(void) { struct gpu gpu = gpu_open();\n'
    assert_sizes(tmp_path, start, {
        "clCreateImage(NULL, 0, (void *)8, (void *)8, NULL, NULL) != NULL": None,
        "clCreateBufferWithProperties(NULL, (void *)8, 0, 64, NULL, NULL) != NULL": None,
        "!clCreateBufferWithProperties(gpu.context, (cl_mem_properties[]){0}, 0, 64, NULL, NULL)": 64}, OPENCL)


UNIFIED_START = """#include "check.h"
#include <ur_api.h>
ur_adapter_handle_t adapter; ur_platform_handle_t platform; ur_device_handle_t device; ur_context_handle_t context;
ur_mem_handle_t image;
#define IMAGE(order, channel, type, ...) urMemImageCreate(context, UR_MEM_FLAG_READ_WRITE, \\
    &(ur_image_format_t){UR_IMAGE_CHANNEL_ORDER_##order, UR_IMAGE_CHANNEL_TYPE_##channel}, \\
    &(ur_image_desc_t){UR_STRUCTURE_TYPE_IMAGE_DESC, NULL, UR_MEM_TYPE_IMAGE##type, __VA_ARGS__}, NULL, &image)
int main(void) { CHECK(urLoaderInit(0, NULL) || urAdapterGet(1, &adapter, NULL));
CHECK(urPlatformGet(ADAPTERS, 1, &platform, NULL) || urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
CHECK(urContextCreate(1, &device, NULL, &context));
"""


@pytest.mark.parametrize("release", DPCPP_RELEASES.values())
def test_unified_runtime_images_count_once(tmp_path, release):
    prefix = toolchain(release)
    expected = {
        "IMAGE(RGBA, FLOAT, 1D, 100, 1, 1)": 100 * 16,
        "IMAGE(RGBA, UNORM_INT8, 2D, 100, 30, 1)": 100 * 30 * 4,
        "IMAGE(RGBA, HALF_FLOAT, 3D, 10, 20, 30)": 10 * 20 * 30 * 8}
    env = intel_env() | {"LD_LIBRARY_PATH": f"{toolchain('level-zero')}/lib:{prefix}/lib",
                         "UR_ADAPTERS_FORCE_LOAD": prefix / "lib/libur_adapter_level_zero.so"}
    result = assert_sizes(tmp_path, UNIFIED_START, expected, f"-I{prefix}/include", f"-L{prefix}/lib",
                          f"-Wl,-rpath-link,{prefix}/lib", "-lur_loader",
                          "-DADAPTERS=" + ("adapter" if release == "dpcpp" else "&adapter,1"), env=env)
    assert result.report["peak"]["bytes"] == result.totals["ze_image"]["peak_bytes"] == sum(expected.values())


BINDLESS_START = """#include "check.h"
#include <ur_api.h>
ur_exp_image_mem_native_handle_t image; void *pointer; size_t pitch;
#define IMAGE(order, channel, type, ...) urBindlessImagesImageAllocateExp(NULL, NULL, \\
    &(ur_image_format_t){UR_IMAGE_CHANNEL_ORDER_##order, UR_IMAGE_CHANNEL_TYPE_##channel}, \\
    &(ur_image_desc_t){UR_STRUCTURE_TYPE_IMAGE_DESC, NULL, UR_MEM_TYPE_IMAGE##type, __VA_ARGS__}, &image)
int main(void) {
"""
OUTPUT_PLACES = {"urBindlessImagesImageAllocateExp": 4, "urUSMPitchedAllocExp": 7,
                 "urBindlessImagesMapExternalLinearMemoryExp": 5, "urBindlessImagesMapExternalArrayExp": 5}
CHANNELS = {"INTENSITY": 1, "LUMINANCE": 1, "SRGBA": 4}
CHANNEL_BITS = {"HALF_FLOAT": 16, "FLOAT": 32, "UNORM_SHORT_565": 16, "UNORM_SHORT_555": 16, "INT_101010": 32}


def stand_in_for_loader(folder, loader):
    """No device here has bindless images. This exports what the loader does, so that it passes for that release."""
    exports = re.findall(r" T (ur\w+)@@(\S+)", run("nm", "-D", loader, check=True).stdout)
    parameters = ", ".join(f"void **a{place}" for place in range(8))
    bodies = {name: f"*a{place} = __builtin_malloc(16);" for name, place in OUTPUT_PLACES.items()}
    (folder / "loader.c").write_text("".join(f"int {name}({parameters}) {{ {bodies.get(name, '')} return 0; }}\n"
                                             for name, _ in exports))
    (folder / "versions").write_text(f"{exports[0][1]} {{ global: ur*; }};")
    return build(folder / "loader.c", *SHARED, f"-Wl,--version-script={folder}/versions", name="libur_loader.so")


@pytest.mark.parametrize("release", DPCPP_RELEASES.values())
def test_bindless_images_and_every_unified_runtime_format(tmp_path, release):
    prefix = toolchain(release)
    orders, types = (constants(prefix / "include/ur_api.h", f"UR_IMAGE_CHANNEL_{part}_") for part in ("ORDER", "TYPE"))
    assert_sizes(tmp_path, BINDLESS_START, {
        "IMAGE(R, FLOAT, 1D_ARRAY, 100, 9, 9, 7)": 100 * 7 * 4,
        "IMAGE(R, FLOAT, 2D_ARRAY, 100, 30, 9, 7)": 100 * 30 * 7 * 4,
        "IMAGE(R, FLOAT, 2D, 8, 8, 9, 9, 0, 0, 3)": (64 + 16 + 4) * 4,
        "IMAGE(R, FLOAT, _CUBEMAP_EXP, 8, 8, 0, 6)": 64 * 6 * 4,
        "urBindlessImagesImageAllocateExp(NULL, NULL, NULL, (void *)8, &image)": 0,
        "urBindlessImagesImageAllocateExp(NULL, NULL, (void *)8, &(ur_image_desc_t){.width = 8}, &image)": 0,
        "urBindlessImagesMapExternalArrayExp(NULL, NULL, NULL, NULL, NULL, &image)": 0,
        "urBindlessImagesMapExternalLinearMemoryExp(NULL, NULL, 0, 4096, NULL, &pointer)": 0,
        "urUSMPitchedAllocExp(NULL, NULL, NULL, NULL, 100, 3, 4, &pointer, &pitch)": 300,
        **{f"IMAGE({name}, SNORM_INT8, 1D, 8)": 8 * CHANNELS.get(name, len(name)) for name in orders},
        **{f"IMAGE(R, {name}, 1D, 8)": CHANNEL_BITS.get(name) or int(name.rpartition("INT")[2]) for name in types}},
        f"-I{prefix}/include", stand_in_for_loader(tmp_path, prefix / "lib/libur_loader.so.0"))
