/*
 * Three files in one: with -DDRIVER a stand-in CUDA driver, with -DRUNTIME a runtime that frees at
 * exit what the program has not, and else a program that leaks after very many kinds of life.
 */
#include <stdlib.h>

int cuMemAlloc_v2(void **memory, size_t bytes);
int cuMemFree_v2(void *memory);
int cudaMalloc(void **memory, size_t bytes);

#if defined DRIVER
int cuInit(void)
{
    return 0;
}

int cuMemAlloc_v2(void **memory, size_t bytes)
{
    return !(*memory = malloc(bytes));
}

int cuMemFree_v2(void *memory)
{
    free(memory);
    return 0;
}
#elif defined RUNTIME
static void *allocated;

static void sweep(int depth)
{
    if (depth)
        sweep(depth - 1);
    else
        cuMemFree_v2(allocated);
}

static void shut_down(void)
{
    sweep(20);
}

int cudaMalloc(void **memory, size_t bytes)
{
    int status = cuMemAlloc_v2(memory, bytes) || atexit(shut_down);
    allocated = *memory;
    return status;
}
#else
static void descend(long path, int levels)
{
    void *memory;
    if (!levels && cuMemAlloc_v2(&memory, 8) == 0)
        cuMemFree_v2(memory);
    if (levels && path & 1)
        descend(path >> 1, levels - 1);
    if (levels && !(path & 1))
        descend(path >> 1, levels - 1);
}

int main(void)
{
    for (long i = 0; i < 10000; i++)
        descend(i, 14);
    void *memory;
    return cudaMalloc(&memory, 4096); // <- fault
}
#endif
