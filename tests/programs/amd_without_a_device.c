/* Calls the real HSA and HIP libraries, which fail without an AMD GPU, and prints how. */
#include "amd_setup.h"

int main(void)
{
    hsa_signal_t signal;
    hipEvent_t event;
    void *memory;
    printf("%d ", hsa_init());
    printf("%d ", hsa_signal_create(1, 0, NULL, &signal));
    printf("%d ", hipEventCreate(&event));
    printf("%d\n", hipMalloc(&memory, 64));
}
