// Two copies are taken side by side. One is moved on and released, and the other's owner lives on.
#include "opencl_setup.h"

#include <memory>
#include <utility>

struct Buffer {
    cl_mem native;

    explicit Buffer(cl_mem made) : native(made)
    {
    }
    Buffer(const Buffer &other) : native(other.native)
    {
        clRetainMemObject(native);
    }
    Buffer(Buffer &&other) noexcept : native(std::exchange(other.native, nullptr))
    {
    }
    ~Buffer()
    {
        if (native)
            clReleaseMemObject(native);
    }
};

Buffer *preview, *staged, *in_flight;

int main()
{
    struct gpu gpu = gpu_open();
    {
        Buffer image(NEW_BUFFER(gpu, 64));
#if PREVIEW_FIRST
        preview = new Buffer(image); // <- preview first
        staged = new Buffer(image);
#else
        staged = new Buffer(image);
        preview = new Buffer(image); // <- preview last
#endif
    }
    in_flight = new Buffer(std::move(*staged));
    delete in_flight;
    if (REPAIRED)
        delete preview;
    gpu_close(gpu);
}
