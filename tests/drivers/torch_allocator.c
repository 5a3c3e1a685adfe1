/*
 * Two libraries with the shape of PyTorch's, for a machine without a GPU. With -DC10 it is the one
 * that is told of blocks. Otherwise it is a caching allocator, whose segments are OpenCL buffers.
 */
#include "opencl_setup.h"

#include <stdint.h>

void report_block(void *block, int64_t size, size_t allocated, size_t reserved,
                  uint16_t device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void report_failure(int64_t size, size_t allocated, size_t reserved,
                    uint16_t device) __asm__("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");

#ifdef C10
long reports;

void report_block(void *block, int64_t size, size_t allocated, size_t reserved, uint16_t device)
{
    reports++;
}

void report_failure(int64_t size, size_t allocated, size_t reserved, uint16_t device)
{
}
#else
enum {
    BLOCK = 1 << 20,
    MOST_BLOCKS = 1500,
    CUDA = 1,
};

static struct gpu gpu;
static cl_mem segments[MOST_BLOCKS];
static char in_use[MOST_BLOCKS];

void *block_take(void)
{
    size_t i = 0;
    while (i < MOST_BLOCKS && in_use[i])
        i++;
    if (i == MOST_BLOCKS) {
        report_failure(BLOCK, 0, 0, CUDA);
        return NULL;
    }
    if (!gpu.context)
        gpu = gpu_open();
    if (!segments[i])
        segments[i] = NEW_BUFFER(gpu, 2 * BLOCK);
    in_use[i] = 1;
    report_block(&in_use[i], BLOCK, 0, 0, CUDA);
    return &in_use[i];
}

void block_give_back(char *block)
{
    report_block(block, -BLOCK, 0, 0, CUDA);
    *block = 0;
}

void block_on_host(void)
{
    report_block(in_use, BLOCK, 0, 0, 0);
}
#endif
