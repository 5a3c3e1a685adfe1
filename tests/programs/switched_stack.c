/*
 * usage: switched_stack zero|code|return
 * Makes calls on a stack that it has switched to by hand. The memory above that stack is filled
 * with the kind of word that is named, and is unmapped halfway.
 */
#include "opencl_setup.h"
#include "other_stack.h"

#include <string.h>

enum {
    SIZE = 256 << 10,
    ROUNDS = 40,
};

static struct gpu gpu;

static void work(void)
{
    CHECK(clRetainContext(gpu.context) || clReleaseContext(gpu.context));
}

int main(int count, char **arguments)
{
    void **above = (void **)(stack_make(2 * SIZE) + SIZE);
    void *word = strcmp(arguments[1], "zero") == 0   ? NULL
                 : strcmp(arguments[1], "code") == 0 ? (void *)main
                                                     : __builtin_return_address(0);
    for (size_t i = 0; i < SIZE / sizeof *above; i++)
        above[i] = word;
    gpu = gpu_open();
    for (volatile int round = 0; round < ROUNDS; round++) {
        CHECK(round == ROUNDS / 2 && munmap(above, SIZE));
        stack_call_on(above, work);
    }
    gpu_close(gpu);
    puts("done");
}
