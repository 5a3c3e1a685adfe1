// Owns everything through opencl.hpp, but for one buffer with -DRAW_BUFFER.
#define CL_HPP_TARGET_OPENCL_VERSION 200
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <cstdio>

static void work()
{
    cl::Context context(CL_DEVICE_TYPE_ALL);
    cl::CommandQueue queue(context);
#ifdef RAW_BUFFER
    cl_mem raw = clCreateBuffer(context(), 0, 64, nullptr, nullptr);
#endif
    cl::Program program(context, "kernel void clear(global int *out) { *out = 0; }", true);
    cl::Kernel kernel(program, "clear");
    cl::Buffer buffer(context, CL_MEM_READ_WRITE, sizeof(int));
    std::vector<cl::Event> done(1);
    int result;
    kernel.setArg(0, buffer);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1, cl::NullRange, nullptr, &done[0]);
    done[0].wait();
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof result, &result, &done);
#ifdef RAW_BUFFER
    clReleaseMemObject(raw);
#endif
}

int main()
{
    try {
        work();
    } catch (const cl::Error &error) {
        puts(error.what());
    }
}
