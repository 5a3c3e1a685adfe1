/* A correct program, whose second event takes the address of one that a reset may have freed. */
#include "amd_setup.h"

int main(void)
{
    hipEvent_t before, after, other;
    CHECK(hipInit(0) || hipEventCreate(&before) || hipEventDestroy(before) || hipDeviceReset());
    CHECK(hipEventCreate(&after));
    for (int i = 0; i < 4; i++)
        CHECK(hipEventCreate(&other) || other == after || hipEventDestroy(other));
    CHECK(hipEventDestroy(after));
}
