/* Forgets one handle of each type that a mark names. */
#include "libraries.h"

int main(void)
{
    void *made, *solutions[3] = {NULL, NULL, &made};
    size_t count;
    CHECK(rocblas_create_handle(&made)); // <- rocblas_handle
    UNDO(rocblas_destroy_handle(made));
    CHECK(hipblasCreate(&made)); // <- hipblasHandle
    UNDO(hipblasDestroy(made));
    CHECK(hipblasLtCreate(&made)); // <- hipblasLtHandle
    UNDO(hipblasLtDestroy(made));
    CHECK(hipblasLtMatrixLayoutCreate(&made, 0, 4, 4, 4)); // <- hipblasLtDescriptor
    UNDO(hipblasLtMatrixLayoutDestroy(made));
    CHECK(hipsolverDnCreate(&made)); // <- hipsolverHandle
    UNDO(hipsolverDnDestroy(made));
    CHECK(hipsolverDnCreateParams(&made)); // <- hipsolverDescriptor
    UNDO(hipsolverDnDestroyParams(made));
    CHECK(rocfft_plan_create(&made, 0, 0, 0, 1, &(size_t){8}, 1, NULL)); // <- rocfft_plan
    UNDO(rocfft_plan_destroy(made));
    CHECK(rocfft_execution_info_create(&made)); // <- rocfft_descriptor
    UNDO(rocfft_execution_info_destroy(made));
    CHECK(hipfftCreate(&made)); // <- hipfftHandle
    CHECK(hipfftMakePlan1d(made, 8, 0, 1, &count));
    UNDO(hipfftDestroy(made));
    CHECK(miopenCreate(&made)); // <- miopenHandle
    UNDO(miopenDestroy(made));
    CHECK(miopenCreateConvolutionDescriptor(&made)); // <- miopenDescriptor
    UNDO(miopenDestroyConvolutionDescriptor(made));
    CHECK(miopenFindSolutions(NULL, NULL, NULL, solutions, &count, 3)); // <- miopenDescriptor
    CHECK(miopenDestroySolution(solutions[0]));
    UNDO(miopenDestroySolution(solutions[1]));
}
