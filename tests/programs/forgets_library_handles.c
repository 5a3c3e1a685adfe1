/* Forgets a handle of each library in drivers/math_library.c. */
#include "check.h"

int cublasCreate_v2(void **blas), cublasSgemm_v2(void *blas), cublasDestroy_v2(void *blas);
int cufftCreate(int *plan), cufftDestroy(int plan);

int main(void)
{
    void *first, *second;
    int plans[3] = {-1, -1, -1};
    CHECK(cublasCreate_v2(&first) || cublasDestroy_v2(first));
    CHECK(cublasCreate_v2(&second) || cublasSgemm_v2(second)); // <- blas
    CHECK(cufftCreate(&plans[0]) || cufftDestroy(plans[0]));
    CHECK(cufftCreate(&plans[1])); // <- plan
    CHECK(REPAIRED && (cublasDestroy_v2(second) || cufftDestroy(plans[1])));
}
