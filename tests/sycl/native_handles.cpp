// Uses native handles correctly, unless the argument names a fault.
#include <CL/cl.h>
#include <string>
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>

constexpr auto opencl = sycl::backend::opencl;

static void share_buffer(sycl::queue &queue, cl_context context, const std::string &fault)
{
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, 256, nullptr, nullptr);
    auto *buffer =
        new sycl::buffer<int>(sycl::make_buffer<opencl, int>(memory, queue.get_context()));
    if (fault == "runtime" || fault == "lost-buffer") {
        auto natives = sycl::get_native<opencl>(*buffer); // <- runtime
        for (cl_mem native : natives)
            clReleaseMemObject(native);
    }
    if (fault != "lost-buffer")
        delete buffer;
    clReleaseMemObject(memory);
}

int main(int count, char **arguments)
{
    std::string fault = count > 1 ? arguments[1] : "";
    sycl::queue queue;
    cl_context context = sycl::get_native<opencl>(queue.get_context());      // <- native
    auto *second = new sycl::queue(queue.get_context(), queue.get_device()); // <- queue
    share_buffer(queue, context, fault);
    if (fault != "queue" && fault != "both")
        delete second;
    if (fault != "native" && fault != "both")
        clReleaseContext(context);
}
