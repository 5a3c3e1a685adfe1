/*
 * The program's own pool hands out blocks of one buffer, and tells refaudit.h of them.
 * finds: leak 3 user.block at fault bytes=768 caller=caller
 */
#include "opencl_setup.h"
#include "refaudit.h"

static cl_mem segment;
static char taken[64];

static __attribute__((noinline)) char *take_block(void)
{
    char *block = taken;
    while (*block)
        block++;
    *block = 1;
    refaudit_create("block", block, 256, segment); // <- fault
    return block;
}

static void give_back(char *block)
{
    refaudit_release("block", block);
    *block = 0;
}

int main(void)
{
    struct gpu gpu = gpu_open();
    segment = NEW_BUFFER(gpu, 256 * sizeof taken);
    for (volatile int i = 0; i < 9; i++) {
        char *block = take_block(); // <- caller
        if (REPAIRED || i % 3)
            give_back(block);
    }
    REQUIRE(refaudit_live_bytes(NULL) == (REPAIRED ? 0 : 768));
    CHECK(clReleaseMemObject(segment));
    gpu_close(gpu);
}
