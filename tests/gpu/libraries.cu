// Uses a handle of each library. Its argument names the one that it forgets to destroy.
#include <cstdio>
#include <cstring>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <nccl.h>

#define CHECK(call) failures += (call) != 0
#define END(name, call) failures += strcmp(arguments[1], name) != 0 && (call) != 0

int main(int, char **arguments)
{
    int failures = 0;
    float *numbers, one = 1;
    CHECK(cudaMalloc(&numbers, 1 << 20));

    cublasHandle_t blas;
    CHECK(cublasCreate(&blas)); // <- cublasHandle
    CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 64, 64, 64, &one, numbers, 64, numbers, 64,
                      &one, numbers + 8192, 64));
    END("cublasHandle", cublasDestroy(blas));

    cublasLtHandle_t light;
    CHECK(cublasLtCreate(&light)); // <- cublasLtHandle
    END("cublasLtHandle", cublasLtDestroy(light));

    cufftHandle plan;
    CHECK(cufftPlan1d(&plan, 1000, CUFFT_C2C, 4)); // <- cufftHandle
    CHECK(cufftExecC2C(plan, (cufftComplex *)numbers, (cufftComplex *)numbers, CUFFT_FORWARD));
    END("cufftHandle", cufftDestroy(plan));

    curandGenerator_t generator;
    CHECK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT)); // <- curandGenerator
    CHECK(curandGenerateUniform(generator, numbers, 1024));
    END("curandGenerator", curandDestroyGenerator(generator));

    cusolverDnHandle_t solver;
    CHECK(cusolverDnCreate(&solver)); // <- cusolverDnHandle
    END("cusolverDnHandle", cusolverDnDestroy(solver));

    cusparseHandle_t sparse;
    CHECK(cusparseCreate(&sparse)); // <- cusparseHandle
    END("cusparseHandle", cusparseDestroy(sparse));

    cudnnHandle_t network;
    CHECK(cudnnCreate(&network)); // <- cudnnHandle
    END("cudnnHandle", cudnnDestroy(network));

    ncclUniqueId id;
    ncclComm_t group;
    CHECK(ncclGetUniqueId(&id));
    CHECK(ncclCommInitRank(&group, 1, id, 0)); // <- ncclComm
    END("ncclComm", ncclCommDestroy(group));

    CHECK(cudaFree(numbers));
    return failures;
}
