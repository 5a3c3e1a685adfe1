// Makes one of every object of the CUDA runtime, and frees them only with the argument "repaired".
// Each marked line has a finding. Semaphores and graphics resources need Vulkan or
// OpenGL.
#include "check.h"

#include <cstring>
#include <cuda.h>

static bool is_repaired;
#define FREE(call) CHECK(is_repaired ? (int)(call) : 0)

static void use_memory(cudaStream_t stream)
{
    void *memory;
    size_t pitch;
    cudaPitchedPtr volume;
    cudaMemPool_t pool;
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice}};
    static char pages[1 << 16];
    CHECK(cudaMalloc(&memory, 64)); // <- cudaMalloc
    FREE(cudaFree(memory));
    CHECK(cudaMallocManaged(&memory, 64)); // <- cudaMallocManaged
    FREE(cudaFree(memory));
    CHECK(cudaMallocPitch(&memory, &pitch, 64, 4)); // <- cudaMallocPitch
    FREE(cudaFree(memory));
    CHECK(cudaMalloc3D(&volume, {64, 4, 4})); // <- cudaMalloc3D
    FREE(cudaFree(volume.ptr));
    CHECK(cudaMallocHost(&memory, 64)); // <- cudaMallocHost
    FREE(cudaFreeHost(memory));
    CHECK(cudaHostAlloc(&memory, 64, 0)); // <- cudaHostAlloc
    FREE(cudaFreeHost(memory));
    CHECK(cudaHostRegister(pages, sizeof pages, 0)); // <- cudaHostRegister
    FREE(cudaHostUnregister(pages));
    CHECK(cudaMallocAsync(&memory, 64, stream)); // <- cudaMallocAsync
    FREE(cudaFreeAsync(memory, stream));
    CHECK(cudaMemPoolCreate(&pool, &properties));              // <- cudaMemPoolCreate
    CHECK(cudaMallocFromPoolAsync(&memory, 64, pool, stream)); // <- cudaMallocFromPoolAsync
    FREE(cudaFreeAsync(memory, stream));
    FREE(cudaMemPoolDestroy(pool));
}

static void use_arrays()
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc flat = {cudaResourceTypeArray};
    cudaTextureDesc sampling = {};
    cudaArray_t cube;
    cudaMipmappedArray_t levels;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaArray_t &array = flat.res.array.array;
    CHECK(cudaMallocArray(&array, &format, 8, 8, cudaArraySurfaceLoadStore)); // <- cudaMallocArray
    CHECK(cudaMalloc3DArray(&cube, &format, {8, 8, 8}));             // <- cudaMalloc3DArray
    CHECK(cudaMallocMipmappedArray(&levels, &format, {8, 8, 0}, 2)); // <- cudaMallocMipmappedArray
    CHECK(cudaCreateTextureObject(&texture, &flat, &sampling, 0));   // <- cudaCreateTextureObject
    CHECK(cudaCreateSurfaceObject(&surface, &flat));                 // <- cudaCreateSurfaceObject
    FREE(cudaDestroySurfaceObject(surface) | cudaDestroyTextureObject(texture));
    FREE(cudaFreeMipmappedArray(levels) | cudaFreeArray(cube) | cudaFreeArray(array));
}

__global__ void nothing()
{
}

// Neither the body nor the moved child is the program's to destroy.
static void add_owned_graphs(cudaGraph_t graph, cudaGraph_t parent, cudaStream_t stream)
{
    cudaGraphNode_t node;
    cudaGraph_t body;
    cudaGraphNodeParams branch = {cudaGraphNodeTypeConditional}, child = {cudaGraphNodeTypeGraph};
    CHECK(cudaGraphConditionalHandleCreate(&branch.conditional.handle, graph));
    branch.conditional.size = 1;
    CHECK(cudaGraphAddNode(&node, graph, NULL, NULL, 0, &branch));
    CHECK(cudaStreamBeginCaptureToGraph(stream, branch.conditional.phGraph_out[0], NULL, NULL, 0,
                                        cudaStreamCaptureModeGlobal));
    nothing<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &body));
    CHECK(cudaGraphCreate(&child.graph.graph, 0));
    child.graph.ownership = cudaGraphChildGraphOwnershipMove;
    CHECK(cudaGraphAddNode(&node, parent, NULL, NULL, 0, &child));
}

static void use_graphs(cudaStream_t stream)
{
    cudaGraph_t graph, copy, captured;
    cudaGraphExec_t executable;
    cudaUserObject_t object;
    cudaHostFn_t forget = [](void *) {};
    CHECK(cudaGraphCreate(&graph, 0));   // <- cudaGraphCreate
    CHECK(cudaGraphClone(&copy, graph)); // <- cudaGraphClone
    add_owned_graphs(graph, copy, stream);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    nothing<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &captured));        // <- cudaStreamEndCapture
    CHECK(cudaGraphInstantiate(&executable, captured, 0)); // <- cudaGraphInstantiate
    CHECK(cudaUserObjectCreate(&object, &graph, forget, 1, 1));
    CHECK(cudaGraphRetainUserObject(copy, object, 1, cudaGraphUserObjectMove));
    CHECK(cudaUserObjectCreate(&object, &graph, forget, 1, 1)); // <- cudaUserObjectCreate
    FREE(cudaUserObjectRelease(object) | cudaGraphExecDestroy(executable));
    FREE(cudaGraphDestroy(captured) | cudaGraphDestroy(copy) | cudaGraphDestroy(graph));
}

static void use_shared_memory()
{
    const size_t size = 2 << 20;
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                      {CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemGenericAllocationHandle physical;
    CUdeviceptr range;
    CHECK(cuMemAddressReserve(&range, size, 0, 0, 0));   // <- cuMemAddressReserve
    CHECK(cuMemCreate(&physical, size, &properties, 0)); // <- cuMemCreate
    cudaExternalMemoryHandleDesc file = {cudaExternalMemoryHandleTypeOpaqueFd, {}, size};
    cudaExternalMemoryBufferDesc part = {0, size};
    cudaExternalMemory_t outer;
    void *at;
    CHECK(cuMemExportToShareableHandle(&file.handle.fd, physical, properties.requestedHandleTypes,
                                       0));
    CHECK(cudaImportExternalMemory(&outer, &file));              // <- cudaImportExternalMemory
    CHECK(cudaExternalMemoryGetMappedBuffer(&at, outer, &part)); // <- mapped
    FREE(cudaFree(at));
    FREE(cudaDestroyExternalMemory(outer));
    FREE(cuMemRelease(physical) | cuMemAddressFree(range, size));
}

static void use_callbacks()
{
    cudaAsyncCallbackHandle_t notice;
    cudaLogsCallbackHandle log;
    cudaAsyncCallback hear = [](cudaAsyncNotificationInfo_t *, void *, cudaAsyncCallbackHandle_t) {
    };
    cudaLogsCallback_t read = [](void *, cudaLogLevel, char *, size_t) {};
    CHECK(cudaDeviceRegisterAsyncNotification(0, hear, 0, &notice)); // <- notice
    CHECK(cudaLogsRegisterCallback(read, NULL, &log));               // <- cudaLogsRegisterCallback
    FREE(cudaDeviceUnregisterAsyncNotification(0, notice) | cudaLogsUnregisterCallback(log));
}

int main(int count, char **arguments)
{
    is_repaired = strcmp(arguments[1], "repaired") == 0;
    const char *code = ".version 7.0\n.target sm_75\n.address_size 64\n.entry empty() { ret; }";
    cudaStream_t stream;
    cudaEvent_t event;
    cudaLibrary_t library;
    CHECK(cudaStreamCreate(&stream));                             // <- cudaStreamCreate
    CHECK(cudaEventCreate(&event));                               // <- cudaEventCreate
    CHECK(cudaLibraryLoadData(&library, code, 0, 0, 0, 0, 0, 0)); // <- cudaLibraryLoadData
    use_memory(stream);
    use_arrays();
    use_graphs(stream);
    use_shared_memory();
    use_callbacks();
    CHECK(cudaDeviceSynchronize());
    FREE(cudaLibraryUnload(library) | cudaEventDestroy(event) | cudaStreamDestroy(stream));
}
