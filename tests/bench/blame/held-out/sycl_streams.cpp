// Scales device memory on a queue for each request, with a prebuilt kernel bundle.
#include <sycl/sycl.hpp>

constexpr size_t N = 64;
using Bundle = sycl::kernel_bundle<sycl::bundle_state::executable>;
class Twice;

static sycl::event twice(sycl::queue queue, Bundle bundle, int *data, sycl::event after)
{
    return queue.submit([&](sycl::handler &handler) {
        handler.depends_on(after);
        handler.use_kernel_bundle(bundle);
        handler.parallel_for<Twice>(N, [=](sycl::id<1> i) { data[i] *= 2; });
    });
}

static int serve(sycl::context context, Bundle bundle)
{
    sycl::queue queue(context, context.get_devices()[0]);
    std::vector<int> host(N, 1);
    int *data = sycl::malloc_device<int>(N, queue);
    std::vector<sycl::event> steps{queue.copy(host.data(), data, N)};
    for (int i = 0; i < 2; i++)
        steps.push_back(twice(queue, bundle, data, steps.back()));
    queue.copy(data, host.data(), N, steps).wait();
    sycl::free(data, queue);
    return host[0];
}

int main()
{
    sycl::context context{sycl::device()};
    Bundle bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(context);
    int sum = 0;
    for (int request = 0; request < 12; request++)
        sum += serve(context, bundle);
    return sum != 48;
}
