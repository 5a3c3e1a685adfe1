/* One of the libraries that do the work, chosen by a macro. Its handles own device memory. */
#include "amd_setup.h"

struct handle {
    void *workspace;
};

#define MARKER(name) \
    void name(void)  \
    {                \
    }
#define PAIR(create, destroy, bytes)                                  \
    int create(struct handle **handle)                                \
    {                                                                 \
        *handle = calloc(1, sizeof **handle);                         \
        return (bytes) ? hipMalloc(&(*handle)->workspace, bytes) : 0; \
    }                                                                 \
    int destroy(struct handle *handle)                                \
    {                                                                 \
        CHECK(handle->workspace &&hipFree(handle->workspace));        \
        free(handle);                                                 \
        return 0;                                                     \
    }

#if defined(ROCBLAS)
MARKER(rocblas_get_version_string)
PAIR(rocblas_create_handle, rocblas_destroy_handle, 64)
#elif defined(HIPBLASLT)
MARKER(hipblasLtMatmul)
PAIR(hipblasLtCreate, hipblasLtDestroy, 64)
PAIR(hipblasLtMatrixLayoutCreate, hipblasLtMatrixLayoutDestroy, 0)
#elif defined(ROCFFT)
MARKER(rocfft_get_version_string)
PAIR(rocfft_plan_create, rocfft_plan_destroy, 64)
PAIR(rocfft_execution_info_create, rocfft_execution_info_destroy, 0)
#elif defined(ROCSPARSE)
MARKER(rocsparse_get_version)
PAIR(rocsparse_create_mat_descr, rocsparse_destroy_mat_descr, 0)
PAIR(rocsparse_create_csr_descr, rocsparse_destroy_spmat_descr, 0)
#elif defined(MIOPEN)
MARKER(miopenGetErrorString)
PAIR(miopenCreate, miopenDestroy, 64)
PAIR(miopenCreateConvolutionDescriptor, miopenDestroyConvolutionDescriptor, 0)
PAIR(miopenLoadSolution, miopenDestroySolution, 0)

int miopenFindSolutions(void *handle, void *problem, void *options, struct handle **solutions,
                        size_t *count, size_t most)
{
    for (*count = 0; *count < 2 && *count < most; ++*count)
        solutions[*count] = calloc(1, sizeof **solutions);
    return 0;
}
#endif
