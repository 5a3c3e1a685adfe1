/* Learns of failures from the last error and from a null pointer, and never from a status. */
#include "amd_setup.h"

static void by_last_error(void)
{
    void *first;
    hipEvent_t event = (hipEvent_t)&event;
    CHECK(hipMalloc(&first, 64)); // <- first
    (void)hipEventCreate(&event); // <- event
    if (hipPeekAtLastError() == hipSuccess)
        CHECK(hipEventDestroy(event));
    else if (hipGetLastError() == hipErrorOutOfMemory && !REPAIRED)
        return;
    CHECK(hipFree(first));
}

static void by_pointer(void)
{
    void *buffer;
    CHECK(hipMalloc(&buffer, 64) || hipFree(buffer));
    (void)hipMalloc(&buffer, 128);
    if (buffer)
        CHECK(hipFree(buffer));
}

int main(void)
{
    CHECK(hipInit(0));
    by_last_error();
    by_pointer();
}
