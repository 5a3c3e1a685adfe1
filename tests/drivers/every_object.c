/*
 * Stands in for calls that no driver here has. Each hands out a new address through the argument
 * that its header has for that, or only succeeds. The header tests hold the tables to the same
 * places.
 */
#include <dlfcn.h>
#include <stdlib.h>

#define ARGUMENTS void **a0, void **a1, void **a2, void **a3, void **a4
#define GIVES(name, place)      \
    int name(ARGUMENTS)         \
    {                           \
        *a##place = malloc(16); \
        return 0;               \
    }
#define SUCCEEDS(name) \
    int name(void)     \
    {                  \
        return 0;      \
    }
#define PAIR(make, place, end) GIVES(make, place) SUCCEEDS(end)

SUCCEEDS(hipInit)
SUCCEEDS(hipHostRegister)
SUCCEEDS(hipHostUnregister)
PAIR(hipMalloc, 0, hipFree)
PAIR(hipMemPoolImportFromShareableHandle, 0, hipMemPoolDestroy)
GIVES(hipMemPoolImportPointer, 0)
PAIR(hipMemCreate, 0, hipMemRelease)
PAIR(hipLibraryLoadData, 0, hipLibraryUnload)
PAIR(hipCreateTextureObject, 0, hipDestroyTextureObject)
PAIR(hipEventCreate, 0, hipEventDestroy)
SUCCEEDS(hipStreamBeginCaptureToGraph)
PAIR(hipUserObjectCreate, 0, hipUserObjectRelease)
SUCCEEDS(hipGraphRetainUserObject)
SUCCEEDS(hipGraphDestroy)

SUCCEEDS(hsa_amd_memory_lock)
SUCCEEDS(hsa_amd_memory_unlock)
PAIR(hsa_amd_ipc_memory_attach, 4, hsa_amd_ipc_memory_detach)
PAIR(hsa_amd_vmem_handle_create, 4, hsa_amd_vmem_handle_release)

PAIR(zeGraphCreateExt, 2, zeGraphDestroyExt)
PAIR(zeGraphInstantiateExt, 2, zeExecutableGraphDestroyExt)

SUCCEEDS(clSVMFreeWithPropertiesKHR)

void *clSVMAllocWithPropertiesKHR(void)
{
    return malloc(16);
}

/* Gives back the graph that the caller has put there, as for a capture into an existing one. */
int hipStreamEndCapture_spt(void *stream, void **graph)
{
    *graph = *graph ? *graph : malloc(16);
    return 0;
}

int hipGetProcAddress(const char *name, void **function)
{
    static char anchor;
    Dl_info own;
    dladdr(&anchor, &own);
    *function = dlsym(dlopen(own.dli_fname, RTLD_NOW), name);
    return 0;
}
