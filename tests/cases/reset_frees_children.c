/*
 * A reset frees an event that the program never did, and the next event takes its address.
 * finds: leak 1 hipEvent at fault help=context
 */
#include "amd_setup.h"

int main(void)
{
    hipEvent_t before, after;
    CHECK(hipInit(0));
    CHECK(hipEventCreate(&before)); // <- fault
    CHECK(REPAIRED && hipEventDestroy(before));
    CHECK(hipDeviceReset());
    CHECK(hipEventCreate(&after) || hipEventDestroy(after));
}
