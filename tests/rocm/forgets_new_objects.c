/* Forgets what ROCm 7 has added to HIP, which the installed header lacks. */
#include "amd_setup.h"
#include "libraries.h"

int hipGetProcAddress_spt(const char *name, destroy **function, int version, uint64_t flags,
                          void *status);
int hipExtHostAlloc(void **pointer, size_t size, unsigned flags);
int hipGreenCtxCreate(void **context, void *resources, int device, unsigned flags);
int hipDeviceGetExecutionCtx(void **context, int device);
int hipExecutionCtxStreamCreate(hipStream_t *stream, void *context, unsigned flags, int priority);
destroy hipExecutionCtxDestroy;

int main(void)
{
    void *made;
    hipStream_t stream;
    destroy *free_memory;
    CHECK(hipGetProcAddress_spt("hipFree", &free_memory, 700, 0, NULL));
    CHECK(hipMalloc(&made, 64)); // <- hipMemory
    UNDO(free_memory(made));
    CHECK(hipExtHostAlloc(&made, 64, 0)); // <- hipMemory
    UNDO(hipHostFree(made));

    CHECK(hipDeviceGetExecutionCtx(&made, 0));
    CHECK(hipGreenCtxCreate(&made, NULL, 0, 0)); // <- hipExecutionCtx
    UNDO(hipExecutionCtxDestroy(made));
    CHECK(hipGreenCtxCreate(&made, NULL, 0, 0));
    CHECK(hipExecutionCtxStreamCreate(&stream, made, 0, 0)); // <- hipStream
    UNDO(hipStreamDestroy(stream));
    CHECK(hipExecutionCtxDestroy(made));
}
