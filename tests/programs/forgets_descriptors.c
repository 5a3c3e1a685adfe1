/*
 * Makes descriptors of cuDNN, cuSPARSE and cuBLASLt in a loop, and forgets some. It declares what
 * it calls, so that it links to the real libraries or to the stand-in, with no header of NVIDIA's.
 */
#include <stdint.h>

typedef void *descriptor;
int cudnnCreateTensorDescriptor(descriptor *), cudnnDestroyTensorDescriptor(descriptor);
int cudnnCreateConvolutionDescriptor(descriptor *), cudnnDestroyConvolutionDescriptor(descriptor);
int cudnnBackendCreateDescriptor(int, descriptor *), cudnnBackendDestroyDescriptor(descriptor);
int cusparseCreateCsr(descriptor *, int64_t rows, int64_t columns, int64_t count, void *offsets,
                      void *indices, void *values, int offset_type, int index_type, int base,
                      int value_type);
int cusparseSpMatGetSize(descriptor, int64_t *, int64_t *, int64_t *);
int cusparseDestroySpMat(descriptor);
int cusparseSpGEMM_createDescr(descriptor *), cusparseSpGEMM_destroyDescr(descriptor);
int cublasLtMatrixLayoutCreate(descriptor *, int type, uint64_t, uint64_t, int64_t);
int cublasLtMatrixLayoutInit_internal(descriptor, uint64_t size, int, uint64_t, uint64_t, int64_t);
int cublasLtMatrixLayoutDestroy(descriptor);

#ifndef REPAIRED
#define REPAIRED 0
#endif

enum {
    INDEX_32 = 2,
    FLOAT_32 = 0,
    TENSOR_DESCRIPTOR = 17,
};

static int step(void)
{
    static _Alignas(16) int numbers[3][16];
    descriptor tensor, filter, node, matrix, product, layout;
    uint64_t own_layout[64];
    int64_t rows, columns, count;
    int status = cudnnCreateTensorDescriptor(&tensor);                    /* <- tensor */
    status |= cudnnCreateConvolutionDescriptor(&filter);                  /* <- convolution */
    status |= cudnnBackendCreateDescriptor(TENSOR_DESCRIPTOR, &node);     /* <- backend */
    status |= cusparseCreateCsr(&matrix, 4, 5, 6, numbers[0], numbers[1], /* <- matrix */
                                numbers[2], INDEX_32, INDEX_32, 0, FLOAT_32);
    status |= cusparseSpMatGetSize(matrix, &rows, &columns, &count) || count != 6;
    status |= cusparseSpGEMM_createDescr(&product);                   /* <- product */
    status |= cublasLtMatrixLayoutCreate(&layout, FLOAT_32, 4, 4, 4); /* <- layout */
    status |= cublasLtMatrixLayoutInit_internal(own_layout, sizeof own_layout, FLOAT_32, 4, 4, 4);
    if (REPAIRED)
        status |= cudnnDestroyTensorDescriptor(tensor) | cudnnDestroyConvolutionDescriptor(filter) |
                  cudnnBackendDestroyDescriptor(node) | cusparseDestroySpMat(matrix) |
                  cusparseSpGEMM_destroyDescr(product) | cublasLtMatrixLayoutDestroy(layout);
    return status;
}

int main(void)
{
    int status = 0;
    for (int i = 0; i < 3; i++)
        status |= step();
    return status != 0;
}
