/* Leaks buffers from one stack into four globals. A test may rename the first in the binary. */
#include "opencl_setup.h"

#define FIRST a_name_that_is_as_long_as_any_text_that_a_test_might_want_to_put_in_its_place_later

cl_mem FIRST[40], second[30], third[20], fourth[10];

static cl_mem *slot_for(int i)
{
    return i < 40   ? &FIRST[i]
           : i < 70 ? &second[i - 40]
           : i < 90 ? &third[i - 70]
                    : &fourth[i - 90];
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (int i = 0; i < 100; i++)
        *slot_for(i) = NEW_BUFFER(gpu, 8);
    gpu_close(gpu);
}
