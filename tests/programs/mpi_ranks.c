/* Ranks 2 and 5 leak. */
#include "opencl_setup.h"

/* Declared here so that linting needs no MPI. */
int MPI_Init(int *count, char ***arguments);
int MPI_Finalize(void);

int main(int count, char **arguments)
{
    CHECK(MPI_Init(&count, &arguments));
    long rank = strtol(getenv("OMPI_COMM_WORLD_RANK"), NULL, 10);
    struct gpu gpu = gpu_open();
    cl_event event = NEW_EVENT(gpu); // <- fault
    if (rank != 2 && rank != 5)
        CHECK(clReleaseEvent(event));
    gpu_close(gpu);
    return MPI_Finalize();
}
