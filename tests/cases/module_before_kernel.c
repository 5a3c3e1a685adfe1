/*
 * A module is destroyed before its kernel.
 * finds: early-release 1 ze_module at fault child-created=child
 */
#include "level_zero_setup.h"

/* SPIR-V for a kernel named "k" that returns at once. */
static const uint32_t code[] = {0x07230203, 0x10000, 0,       5, 0,       0x20011, 4, 0x20011,
                                6,          0x3000e, 2,       2, 0x4000f, 6,       3, 'k',
                                0x20013,    1,       0x30021, 2, 1,       0x50036, 1, 3,
                                0,          2,       0x200f8, 4, 0x100fd, 0x10038};

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    CHECK(zeModuleCreate(
        gpu.context, gpu.device,
        &(ze_module_desc_t){.inputSize = sizeof code, .pInputModule = (const uint8_t *)code},
        &module, NULL));
    CHECK(zeKernelCreate(module, &(ze_kernel_desc_t){.pKernelName = "k"}, &kernel)); // <- child
    bool is_gone = !REPAIRED && zeModuleDestroy(module) == 0;                        // <- fault
    CHECK(zeKernelDestroy(kernel));
    CHECK((!is_gone && zeModuleDestroy(module)) || zeContextDestroy(gpu.context));
}
