/* cuBLAS and cuFFT for a machine without their GPU: handles that own OpenCL objects. */
#include "opencl_setup.h"

struct blas {
    cl_event events[2];
    cl_mem workspace;
};

static struct gpu gpu;
static cl_mem plans[8];

int cublasGetVersion_v2(void)
{
    return 0;
}

int cublasCreate_v2(struct blas **blas)
{
    gpu = gpu.context ? gpu : gpu_open();
    *blas = calloc(1, sizeof **blas);
    for (volatile int i = 0; i < 2; i++)
        (*blas)->events[i] = NEW_EVENT(gpu);
    return 0;
}

/* No table has this function, so only the handle's memory says whose the workspace is. */
int cublasSgemm_v2(struct blas *blas)
{
    blas->workspace = NEW_BUFFER(gpu, 64);
    return 0;
}

int cublasDestroy_v2(struct blas *blas)
{
    CHECK(clReleaseEvent(blas->events[0]) || clReleaseEvent(blas->events[1]));
    CHECK(blas->workspace && clReleaseMemObject(blas->workspace));
    free(blas);
    return 0;
}

int cufftCreate(int *plan)
{
    static int count;
    plans[ *plan = ++count] = NEW_BUFFER(gpu, 64);
    return 0;
}

int cufftDestroy(int plan)
{
    return clReleaseMemObject(plans[plan]);
}
