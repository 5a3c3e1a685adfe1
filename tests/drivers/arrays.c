/*
 * Stands in for the calls of CUDA and HIP that make arrays. It reads no descriptor, and the first
 * argument, which receives the handle, is in the same place however the others are passed.
 */
#include <stdlib.h>
#include <string.h>

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
};

int stand_in_is_full;

static int give(void **handle)
{
    if (!handle)
        return INVALID_VALUE;
    if (stand_in_is_full)
        return OUT_OF_MEMORY;
    *handle = malloc(16);
    return 0;
}

#define GIVES(name)          \
    int name(void **handle)  \
    {                        \
        return give(handle); \
    }

#ifdef HIP
int hipInit(void)
{
    return 0;
}

GIVES(hipMalloc3D)
GIVES(hipMallocPitch)
GIVES(hipMallocArray)
GIVES(hipMalloc3DArray)
GIVES(hipMallocMipmappedArray)
GIVES(hipArrayCreate)
GIVES(hipArray3DCreate)
GIVES(hipMipmappedArrayCreate)
GIVES(hipExternalMemoryGetMappedBuffer)
#else
int cuInit(void)
{
    return 0;
}

GIVES(cuMemAllocPitch_v2)
GIVES(cuArrayCreate_v2)
GIVES(cuArray3DCreate_v2)
GIVES(cuMipmappedArrayCreate)
GIVES(cuExternalMemoryGetMappedBuffer)
GIVES(cuExternalMemoryGetMappedMipmappedArray)

static int create_array(void **handle)
{
    return give(handle);
}

int cuGetProcAddress_v2(const char *name, int (**function)(void **))
{
    *function = strcmp(name, "cuArray3DCreate") == 0 ? create_array : NULL;
    return 0;
}
#endif
