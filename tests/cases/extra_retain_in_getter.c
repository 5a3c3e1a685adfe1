/*
 * One retain among six balanced ones has no release.
 * finds: leak 1 cl_context at fault created=created confidence="likely"
 */
#include "opencl_setup.h"

static cl_context native_context(cl_context context)
{
    if (!REPAIRED)
        CHECK(clRetainContext(context)); // <- fault
    return context;
}

static void scheduler_start(cl_context context)
{
    CHECK(clRetainContext(context));
}

static void scheduler_stop(cl_context context)
{
    CHECK(clReleaseContext(context));
}

static void submit(cl_context context)
{
    CHECK(clRetainContext(context));
    REQUIRE(native_context(context) == context);
    CHECK(clReleaseContext(context));
}

static void inspect(cl_context context)
{
    CHECK(clRetainContext(context));
    CHECK(clReleaseContext(context));
}

int main(void)
{
    struct gpu gpu = gpu_find();
    cl_context context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL); // <- created
    scheduler_start(context);
    inspect(context);
    submit(context);
    for (int i = 0; i < 3; i++)
        inspect(context);
    scheduler_stop(context);
    CHECK(clReleaseContext(context));
}
