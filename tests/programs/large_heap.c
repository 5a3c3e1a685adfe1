/* usage: large_heap BLOCK_SIZE. Loses an event, with a GiB of such blocks in a list, or none for 0.
 */
#include "opencl_setup.h"

void *list;

int main(int count, char **arguments)
{
    size_t size = strtoul(arguments[1], NULL, 10);
    struct gpu gpu = gpu_open();
    for (size_t i = 0; size && i < (1 << 30) / size; i++) {
        void **block = calloc(1, size);
        *block = list;
        list = block;
    }
    (void)NEW_EVENT(gpu);
    gpu_close(gpu);
}
