/*
 * Every retain comes from one copy constructor, and one of the copies is never destroyed.
 * finds: leak 1 cl_mem at fault holder=holder help=destroyed
 */
#include "opencl_setup.h"

#include <vector>

class Buffer
{
  public:
    explicit Buffer(cl_mem owned) : memory(owned)
    {
    }
    Buffer(const Buffer &other) : memory(other.memory)
    {
        CHECK(clRetainMemObject(memory)); // <- fault
    }
    Buffer &operator=(const Buffer &) = delete;
    ~Buffer()
    {
        CHECK(clReleaseMemObject(memory));
    }

  private:
    cl_mem memory;
};

static void sort_rows(const Buffer &input)
{
    std::vector<Buffer> rows(4, input);
}

static Buffer *remember(const Buffer &input)
{
    return new Buffer(input); // <- holder
}

int main()
{
    struct gpu gpu = gpu_open();
    {
        Buffer input(NEW_BUFFER(gpu, 64));
        Buffer backup(input); // NOLINT(performance-unnecessary-copy-initialization)
        Buffer *remembered = remember(input);
        sort_rows(backup);
        if (REPAIRED)
            delete remembered;
    }
    gpu_close(gpu);
}
