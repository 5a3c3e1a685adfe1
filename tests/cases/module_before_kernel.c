/*
 * A module is destroyed before its kernel.
 * finds: early-release 1 ze_module at fault child-created=child
 */
#include "level_zero_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    CHECK(zeModuleCreate(gpu.context, gpu.device, &(ze_module_desc_t){.inputSize = 1}, &module,
                         NULL));
    CHECK(zeKernelCreate(module, &(ze_kernel_desc_t){0}, &kernel)); // <- child
    if (!REPAIRED)
        zeModuleDestroy(module); // <- fault
    CHECK(zeKernelDestroy(kernel));
    CHECK(zeModuleDestroy(module) || zeContextDestroy(gpu.context));
}
