/* Makes what drivers/every_object.c offers. Each mark is the type that leaks there. */
#include "check.h"

#include <dlfcn.h>

typedef long function(void *first, ...);

#define CALL(name, ...) ((function *)dlsym(RTLD_DEFAULT, #name))(__VA_ARGS__)
#define UNDO(name, ...) (REPAIRED ? CALL(name, __VA_ARGS__) : 0)

static void use_hip(void)
{
    void *made, *pool, *graph = NULL, *body = &pool;
    CALL(hipHostRegister, &made, 64L, 0L); // <- hipHostRegistration
    UNDO(hipHostUnregister, &made);
    CALL(hipMemPoolImportFromShareableHandle, &pool); // <- hipMemPool
    CALL(hipMemPoolImportPointer, &made, pool);       // <- hipMemory
    UNDO(hipFree, made);
    UNDO(hipMemPoolDestroy, pool);
    CALL(hipMemCreate, &made, 64L); // <- hipMemGenericAllocationHandle
    UNDO(hipMemRelease, made);
    CALL(hipLibraryLoadData, &made); // <- hipLibrary
    UNDO(hipLibraryUnload, made);
    CALL(hipCreateTextureObject, &made); // <- hipTextureObject
    UNDO(hipDestroyTextureObject, made);

    CALL(hipStreamEndCapture_spt, NULL, &graph); // <- hipGraph
    CALL(hipStreamBeginCaptureToGraph, NULL, body);
    CALL(hipStreamEndCapture_spt, NULL, &body);
    CALL(hipUserObjectCreate, &made, NULL, NULL, 3L, 0L); // <- hipUserObject
    CALL(hipGraphRetainUserObject, graph, made, 2L, 1L);
    UNDO(hipUserObjectRelease, made, 1L);
    UNDO(hipGraphDestroy, graph);

    function *free_memory;
    CALL(hipGetProcAddress, "hipFree", &free_memory);
    CALL(hipMalloc, &made, 64L);
    free_memory(made);
}

static void use_hsa(void)
{
    void *made;
    CALL(hsa_amd_memory_lock, &made, 64L); // <- hsa_memory_lock
    UNDO(hsa_amd_memory_unlock, &made);
    CALL(hsa_amd_ipc_memory_attach, NULL, 64L, 0L, NULL, &made); // <- hsa_memory
    UNDO(hsa_amd_ipc_memory_detach, made);
    CALL(hsa_amd_vmem_handle_create, NULL, 64L, 0L, 0L, &made); // <- hsa_amd_vmem_alloc
    UNDO(hsa_amd_vmem_handle_release, made);
}

int main(void)
{
    use_hip();
    use_hsa();
    long memory = CALL(clSVMAllocWithPropertiesKHR, NULL, NULL, 0L, 64L, NULL); // <- cl_svm
    UNDO(clSVMFreeWithPropertiesKHR, NULL, NULL, 0L, memory);

    void *graph, *executable;
    CALL(zeGraphCreateExt, NULL, NULL, &graph);
    CALL(zeGraphInstantiateExt, graph, NULL, &executable);
    UNDO(zeExecutableGraphDestroyExt, executable);
    CALL(zeGraphDestroyExt, graph); // <- ze_graph
    if (!REPAIRED)
        CALL(zeExecutableGraphDestroyExt, executable);
}
