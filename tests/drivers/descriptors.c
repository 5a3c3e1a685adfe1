/* Some descriptors of cuDNN, cuSPARSE and cuBLASLt, whose real libraries are too large to fetch. */
#include <stdint.h>
#include <stdlib.h>

static int create(int64_t **descriptor, int64_t content)
{
    *descriptor = malloc(32);
    **descriptor = content;
    return 0;
}

#define MARKER(name) \
    int name(void)   \
    {                \
        return 0;    \
    }
#define CREATE(name)                  \
    int name(int64_t **descriptor)    \
    {                                 \
        return create(descriptor, 0); \
    }
#define DESTROY(name)          \
    int name(void *descriptor) \
    {                          \
        free(descriptor);      \
        return 0;              \
    }

MARKER(cudnnGetVersion)
MARKER(cusparseGetVersion)
MARKER(cublasLtGetVersion)
CREATE(cudnnCreateTensorDescriptor)
CREATE(cudnnCreateConvolutionDescriptor)
CREATE(cusparseSpGEMM_createDescr)
CREATE(cublasLtMatrixLayoutCreate)
DESTROY(cudnnDestroyTensorDescriptor)
DESTROY(cudnnDestroyConvolutionDescriptor)
DESTROY(cudnnBackendDestroyDescriptor)
DESTROY(cusparseDestroySpMat)
DESTROY(cusparseSpGEMM_destroyDescr)
DESTROY(cublasLtMatrixLayoutDestroy)

int cudnnBackendCreateDescriptor(int kind, int64_t **descriptor)
{
    return create(descriptor, kind);
}

/* It fails unless the arguments on the stack have arrived. */
int cusparseCreateCsr(int64_t **matrix, int64_t rows, int64_t columns, int64_t count, void *offsets,
                      void *indices, void *values, int offset_type, int index_type, int base,
                      int value_type)
{
    return !values || offset_type != 2 || index_type != 2 || base || value_type ||
           create(matrix, count);
}

int cusparseSpMatGetSize(const int64_t *matrix, int64_t *rows, int64_t *columns, int64_t *count)
{
    *count = *matrix;
    return 0;
}

int cublasLtMatrixLayoutInit_internal(uint64_t *layout, uint64_t size)
{
    *layout = size;
    return 0;
}
