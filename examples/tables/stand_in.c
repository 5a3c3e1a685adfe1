/* A stand-in for cuSOLVER, with just enough of it to try a change to its table without a GPU. */
#include <stdlib.h>

/* The table's `marker` line names this function, so refaudit takes the library for cuSOLVER. */
int cusolverGetVersion(int *version)
{
    *version = 0;
    return 0;
}

int cusolverDnCreateParams(void **params)
{
    *params = malloc(1);
    return 0;
}

int cusolverDnDestroyParams(void *params)
{
    free(params);
    return 0;
}
