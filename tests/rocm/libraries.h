/* The functions of ROCm's libraries that the tests call. Their real headers are not installed. */
#pragma once

#include "check.h"

#include <stdint.h>

typedef int create(void **made), destroy(void *made);
typedef int create_csr(void **made, int64_t rows, int64_t columns, int64_t values, void *offsets,
                       void *indices, void *data, int offset_type, int index_type, int base,
                       int data_type);

create rocblas_create_handle, hipblasCreate, hipblasLtCreate, hipsolverCreate, hipsolverDnCreate,
    miopenCreate, miopenCreateConvolutionDescriptor, rocfft_execution_info_create, hipfftCreate,
    hipsolverDnCreateParams, rocsparse_create_mat_descr, hipsparseCreateMatDescr;
destroy rocblas_destroy_handle, hipblasDestroy, hipblasLtDestroy, hipblasLtMatrixLayoutDestroy,
    hipsolverDestroy, hipsolverDnDestroy, hipsolverDnDestroyParams, miopenDestroy,
    miopenDestroyConvolutionDescriptor, miopenDestroySolution, rocfft_plan_destroy,
    rocfft_execution_info_destroy, hipfftDestroy, rocsparse_destroy_mat_descr,
    rocsparse_destroy_spmat_descr, hipsparseDestroyMatDescr, hipsparseDestroySpMat;
create_csr rocsparse_create_csr_descr, hipsparseCreateCsr;

int hipblasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t columns,
                                int64_t stride);
int rocfft_plan_create(void **plan, int placement, int kind, int precision, size_t dimensions,
                       const size_t *lengths, size_t count, void *description);
int hipfftMakePlan1d(void *plan, int length, int kind, int count, size_t *workspace);
int miopenFindSolutions(void *handle, void *problem, void *options, void **solutions, size_t *count,
                        size_t most);

#define UNDO(call) CHECK(REPAIRED && (call))
