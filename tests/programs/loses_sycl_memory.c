/* Uses drivers/sycl_with_its_runtime.c in the way that the argument names. */
#include "opencl_setup.h"

#include <string.h>

void *malloc_device(size_t bytes);
void free_device(void *memory);
void work_on_another_device(cl_context context);

int main(int count, char **words)
{
    if (strcmp(words[1], "loses") == 0 || strcmp(words[1], "frees") == 0) {
        void *memory = malloc_device(64); // <- fault
        if (strcmp(words[1], "frees") == 0)
            free_device(memory);
        return 0;
    }
    struct gpu gpu = gpu_open();
    if (strcmp(words[1], "elsewhere") == 0)
        work_on_another_device(gpu.context);
    gpu_close(gpu);
}
