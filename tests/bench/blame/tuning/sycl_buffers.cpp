// Accumulates batches through buffers and accessors.
#include <deque>
#include <sycl/sycl.hpp>

constexpr size_t N = 64;

struct Accumulator {
    sycl::queue queue;
    sycl::buffer<int> total{N};

    sycl::event add(sycl::buffer<int> batch)
    {
        return queue.submit([&](sycl::handler &handler) {
            sycl::accessor in(batch, handler, sycl::read_only);
            sycl::accessor out(total, handler, sycl::read_write);
            handler.parallel_for(N, [=](sycl::id<1> i) { out[i] += in[i]; });
        });
    }
};

static void fill(sycl::queue queue, sycl::buffer<int> buffer, int value)
{
    queue.submit([&](sycl::handler &handler) {
        handler.fill(sycl::accessor(buffer, handler, sycl::write_only, sycl::no_init), value);
    });
}

int main()
{
    sycl::queue queue;
    Accumulator accumulator{queue};
    fill(queue, accumulator.total, 0);
    std::deque<sycl::event> recent;
    for (int i = 0; i < 12; i++) {
        sycl::buffer<int> batch(N);
        fill(queue, batch, 1);
        recent.push_back(accumulator.add(batch));
        if (recent.size() > 3) {
            recent.front().wait();
            recent.pop_front();
        }
    }
    return sycl::host_accessor(accumulator.total)[0] != 12;
}
