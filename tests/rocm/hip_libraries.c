/* One of the libraries that pass their calls on to another, chosen by a macro. */
#include "libraries.h"

#define MARKER(name) \
    void name(void)  \
    {                \
    }
#define PASS_ON(create, destroy, lower_create, lower_destroy) \
    int create(void **made)                                   \
    {                                                         \
        return lower_create(made);                            \
    }                                                         \
    int destroy(void *made)                                   \
    {                                                         \
        return lower_destroy(made);                           \
    }

#if defined(HIPBLAS)
MARKER(hipblasSetPointerMode)
PASS_ON(hipblasCreate, hipblasDestroy, rocblas_create_handle, rocblas_destroy_handle)
#elif defined(HIPSOLVER)
static int new_parameters(void **made)
{
    return !(*made = calloc(1, 16));
}

static int free_parameters(void *made)
{
    free(made);
    return 0;
}

MARKER(hipsolverSetStream)
PASS_ON(hipsolverCreate, hipsolverDestroy, rocblas_create_handle, rocblas_destroy_handle)
PASS_ON(hipsolverDnCreate, hipsolverDnDestroy, hipsolverCreate, hipsolverDestroy)
PASS_ON(hipsolverDnCreateParams, hipsolverDnDestroyParams, new_parameters, free_parameters)
#elif defined(HIPSPARSE)
MARKER(hipsparseGetVersion)
PASS_ON(hipsparseCreateMatDescr, hipsparseDestroyMatDescr, rocsparse_create_mat_descr,
        rocsparse_destroy_mat_descr)

int hipsparseCreateCsr(void **made, int64_t rows, int64_t columns, int64_t values, void *offsets,
                       void *indices, void *data, int offset_type, int index_type, int base,
                       int data_type)
{
    REQUIRE(offset_type == 2 && index_type == 2 && base == 1 && data_type == 1);
    return rocsparse_create_csr_descr(made, rows, columns, values, offsets, indices, data, 2, 2, 1,
                                      152);
}

int hipsparseDestroySpMat(void *made)
{
    return rocsparse_destroy_spmat_descr(made);
}
#elif defined(HIPFFT)
MARKER(hipfftGetVersion)

int hipfftCreate(void **plan)
{
    return !(*plan = calloc(1, sizeof(void *)));
}

/* No table has this function, so only the handle's memory says whose rocFFT's plan is. */
int hipfftMakePlan1d(void *plan, int length, int kind, int count, size_t *workspace)
{
    CHECK(rocfft_plan_create(plan, 0, 0, 0, 1, &(size_t){length}, count, NULL));
    return 0;
}

int hipfftDestroy(void *plan)
{
    CHECK(rocfft_plan_destroy(*(void **)plan));
    free(plan);
    return 0;
}
#endif
