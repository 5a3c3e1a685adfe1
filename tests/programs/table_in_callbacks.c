/* usage: table_in_callbacks tail|nested|jump. A correct program that releases through the table. */
#include "opencl_setup.h"

#include <CL/cl_icd.h>
#include <setjmp.h>
#include <string.h>

#define TABLE(handle) (*(cl_icd_dispatch **)(handle))

static jmp_buf way_out;

static void release_last(cl_mem destroyed, void *other)
{
    TABLE(other)->clReleaseMemObject(other);
}

static void release_and_check(cl_mem destroyed, void *other)
{
    CHECK(TABLE(other)->clReleaseMemObject(other));
}

static void jump(cl_mem destroyed, void *other)
{
    longjmp(way_out, 1);
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    cl_mem first = NEW_BUFFER(gpu, 16), other = NEW_BUFFER(gpu, 16);
    CHECK(TABLE(first)->clSetMemObjectDestructorCallback(
        first,
        strcmp(arguments[1], "tail") == 0     ? release_last
        : strcmp(arguments[1], "nested") == 0 ? release_and_check
                                              : jump,
        other));
    if (setjmp(way_out))
        release_and_check(first, other);
    else
        CHECK(clReleaseMemObject(first));
    gpu_close(gpu);
}
