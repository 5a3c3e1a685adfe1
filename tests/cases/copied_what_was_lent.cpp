/*
 * A wrapper takes over a context that a query only lent it. A copy of it retains and releases.
 * options: --quarantine 16
 * finds: over-release 1 cl_context at fault lent=lent released-again=owner help=lends
 */
#include "opencl_setup.h"

class Context
{
  public:
    explicit Context(cl_context owned) : context(owned)
    {
    }
    Context(const Context &other) : context(other.context)
    {
        CHECK(clRetainContext(context));
    }
    Context &operator=(const Context &) = delete;
    ~Context()
    {
        CHECK(clReleaseContext(context)); // <- fault
    }

  private:
    cl_context context;
};

static __attribute__((noinline)) void describe_queue(cl_command_queue queue)
{
    cl_context lent;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &lent, NULL); // <- lent
    if (REPAIRED)
        CHECK(clRetainContext(lent));
    Context wrapper(lent);
    Context copy(wrapper); // NOLINT(performance-unnecessary-copy-initialization)
}

int main()
{
    struct gpu gpu = gpu_find();
    cl_context context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, gpu.device, 0, NULL);
    CHECK(clRetainContext(context));
    describe_queue(queue);
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    CHECK(clReleaseContext(context)); // <- owner
}
