// A correct SYCL program, into which the argument puts one fault.
#include <CL/cl.h>
#include <memory>
#include <string>
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>

static std::string fault;
static bool runs_kernels;

static void use_buffers(sycl::queue &queue)
{
    sycl::buffer<int> numbers(64);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(numbers, handler, sycl::write_only, sycl::no_init);
        sycl::stream log(1024, 128, handler);
        handler.parallel_for(64, [=](sycl::id<1> i) {
            out[i] = i;
            if (i == 0)
                log << "from the device" << sycl::endl;
        });
    });
    queue.wait();
    std::cout << sycl::host_accessor(numbers)[63] << std::endl;
}

static void use_device_memory(sycl::queue &queue)
{
    int *numbers = sycl::malloc_device<int>(256, queue); // <- memory
    (runs_kernels ? queue.fill(numbers, 1, 256) : queue.memset(numbers, 1, 256)).wait();
    if (fault != "memory")
        sycl::free(numbers, queue);
}

static void use_native_handles(sycl::queue &queue)
{
    cl_command_queue native = sycl::get_native<sycl::backend::opencl>(queue); // <- native
    sycl::make_queue<sycl::backend::opencl>(native, queue.get_context()).wait();
    if (fault != "native")
        clReleaseCommandQueue(native);
}

struct CommandGroup;
struct Stream {
    sycl::buffer<int> buffer{16};
    std::shared_ptr<CommandGroup> group;
};
struct CommandGroup {
    std::shared_ptr<Stream> stream;
};

static void hold_each_other(sycl::queue &queue)
{
    auto stream = std::make_shared<Stream>();
    stream->group = std::make_shared<CommandGroup>();
    if (fault == "cycle")
        stream->group->stream = stream;
    auto fill = [&](sycl::handler &handler) {
        handler.fill(sycl::accessor(stream->buffer, handler, sycl::write_only), 0);
    };
    queue.submit(fill).wait(); // <- cycle
}

extern "C" void scheduler_defer(void (*work)());

static void leave_to_scheduler(sycl::queue &queue)
{
    static auto *buffer = new sycl::buffer<int>(16);
    auto fill = [](sycl::handler &handler) {
        handler.fill(sycl::accessor(*buffer, handler, sycl::write_only), 0);
    };
    queue.submit(fill).wait(); // <- late-buffer
    if (fault == "late-buffer")
        scheduler_defer([] { delete buffer; });
    else
        delete buffer;

    static auto *spare = new sycl::queue; // <- late-queue
    if (fault == "late-queue")
        scheduler_defer([] { delete spare; });
    else
        delete spare;
}

int main(int count, char **arguments)
{
    fault = count > 1 ? arguments[1] : "";
    sycl::queue unordered, ordered{sycl::property::queue::in_order()};
    // The Level Zero driver that Debian 12 has crashes on the kernels of this compiler.
    runs_kernels = ordered.get_backend() == sycl::backend::opencl;
    if (runs_kernels) {
        use_buffers(unordered);
        use_buffers(ordered);
    }
    use_device_memory(ordered);
    if (runs_kernels)
        use_native_handles(ordered);
    hold_each_other(unordered);
    leave_to_scheduler(unordered);
}
