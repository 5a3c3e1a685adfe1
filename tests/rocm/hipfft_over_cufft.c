/* With -DLIBRARY, hipFFT as it is built for NVIDIA; otherwise a program that forgets a plan. */
#include "check.h"

int cufftCreate(int *plan), cufftDestroy(int plan), cublasCreate_v2(void **blas),
    cublasDestroy_v2(void *blas);
int hipfftCreate(int *plan), hipfftDestroy(int plan);

#ifdef LIBRARY
void hipfftGetVersion(void)
{
}

int hipfftCreate(int *plan)
{
    return cufftCreate(plan);
}

int hipfftDestroy(int plan)
{
    return cufftDestroy(plan);
}
#else
int main(void)
{
    /* The stand-in opens its device here. */
    void *blas;
    CHECK(cublasCreate_v2(&blas) || cublasDestroy_v2(blas));
    int plans[2] = {-1, -1};
    CHECK(hipfftCreate(&plans[0])); // <- hipfftHandle
    CHECK(REPAIRED && hipfftDestroy(plans[0]));
}
#endif
