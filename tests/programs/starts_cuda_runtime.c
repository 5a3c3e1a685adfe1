/* Has the runtime look up its functions, and then forgets a callback that is new in CUDA 13.2. */
#include "check.h"

int cudaGetDeviceCount(int *count);
int cuGetProcAddress_v2(const char *name, void *found, int version, long flags, int *outcome);

int main(void)
{
    int count, (*add)(void *, void *, void **), (*drop)(void *);
    void *callback;
    cudaGetDeviceCount(&count);
    CHECK(cuGetProcAddress_v2("cuCoredumpRegisterStartCallback", &add, 13020, 0, NULL));
    CHECK(cuGetProcAddress_v2("cuCoredumpDeregisterStartCallback", &drop, 13020, 0, NULL));
    CHECK(add(main, NULL, &callback)); // <- fault
    if (REPAIRED)
        CHECK(drop(callback));
}
