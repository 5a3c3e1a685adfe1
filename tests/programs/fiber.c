/*
 * usage: fiber BYTES
 * Makes its first calls, and each kind of call that needs more of the recorder, on a stack of that
 * size. Prints how much of it was used.
 */
#include "opencl_setup.h"

#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static struct gpu gpu;
static cl_event events[20000];

static void work(void)
{
    if (!gpu.context)
        gpu.context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL);
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        events[i] = NEW_EVENT(gpu);
    for (size_t i = 1; i < sizeof events / sizeof *events; i++)
        CHECK(clRetainEvent(events[i]) || clReleaseEvent(events[i]) || clReleaseEvent(events[i]));
    CHECK(clReleaseContext(gpu.context));
    REQUIRE(execle("/", "/", NULL, NULL));
}

int main(int count, char **arguments)
{
    const size_t size = strtoul(arguments[1], NULL, 10), guard = 4096;
    char *stack = mmap(NULL, size + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(stack += guard, size, PROT_READ | PROT_WRITE));
    memset(stack, 0x5a, size);
    gpu = gpu_find();
#ifdef CONTEXT_OUTSIDE /* PoCL needs more than 4 KiB for it */
    gpu.context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL);
#endif
    static ucontext_t caller, fiber;
    CHECK(getcontext(&fiber));
    fiber.uc_stack = (stack_t){stack, 0, size};
    fiber.uc_link = &caller;
    makecontext(&fiber, work, 0);
    CHECK(swapcontext(&caller, &fiber));
    size_t untouched = 0;
    while (stack[untouched] == 0x5a)
        untouched++;
    printf("%zu\n", size - untouched);
}
