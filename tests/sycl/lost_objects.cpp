// A correct SYCL program without kernels, which loses the object that its argument names.
#include <CL/cl.h>
#include <string>
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>

static std::string fault;

template <typename Object> static void destroy_unless(const char *name, Object *object)
{
    if (fault != name)
        delete object;
}

static void use_memory(sycl::queue &queue)
{
    // This is larger than what Level Zero's adapter cuts from a pool.
    char *large = sycl::malloc_device<char>(32 << 20, queue); // <- memory
    char *small = sycl::malloc_device<char>(256, queue);      // <- small-memory
    char *host = sycl::malloc_host<char>(256, queue);
    queue.memset(small, 0, 256).wait();                            // <- first-command
    auto *event = new sycl::event(queue.memcpy(large, host, 256)); // <- event
    event->wait();
    queue.memcpy(host, small, 256).wait();
    destroy_unless("event", event);
    if (fault != "memory")
        sycl::free(large, queue);
    if (fault != "small-memory")
        sycl::free(small, queue);
    sycl::free(host, queue);
}

static void use_queue(sycl::queue &first)
{
    int *number = sycl::malloc_device<int>(1, first), value = 0;
    auto *queue = new sycl::queue(first.get_context(), first.get_device()); // <- queue
    queue->memcpy(number, &value, sizeof value).wait();                     // <- first-use
    destroy_unless("queue", queue);
    sycl::free(number, first);
}

static void use_ordered_queue(sycl::queue &first)
{
    int *number = sycl::malloc_device<int>(1, first), value = 0;
    auto *queue =
        new sycl::queue(first.get_context(), first.get_device(), sycl::property::queue::in_order());
    auto *event = new sycl::event(queue->memcpy(number, &value, sizeof value)); // <- ordered-event
    queue->memcpy(number, &value, sizeof value).wait();
    destroy_unless("ordered-event", event);
    delete queue;
    sycl::free(number, first);
}

static void use_buffer(sycl::queue &queue)
{
    auto *buffer = new sycl::buffer<int>(16);
    auto fill = [&](sycl::handler &handler) {
        handler.fill(sycl::accessor(*buffer, handler, sycl::write_only), 0);
    };
    queue.submit(fill).wait(); // <- buffer
    destroy_unless("buffer", buffer);
}

static void use_native_handle(sycl::queue &queue)
{
    cl_command_queue native = sycl::get_native<sycl::backend::opencl>(queue); // <- native
    if (fault != "native")
        clReleaseCommandQueue(native);
}

int main(int count, char **arguments)
{
    fault = count > 1 ? arguments[1] : "";
    sycl::queue queue;
    use_memory(queue);
    use_queue(queue);
    use_buffer(queue);
    if (queue.get_backend() == sycl::backend::opencl)
        use_native_handle(queue);
    use_ordered_queue(queue);
}
