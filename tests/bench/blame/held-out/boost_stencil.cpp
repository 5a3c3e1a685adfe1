// Diffuses heat between two buffers, and takes snapshots on the way.
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>
#include <deque>

namespace compute = boost::compute;

constexpr size_t N = 64, BYTES = N * sizeof(float);

struct Snapshot {
    compute::buffer data;
    compute::event done;
};

struct Solver {
    compute::command_queue queue;
    compute::kernel kernel;
    compute::buffer now, next;
    compute::event last;

    void step()
    {
        kernel.set_args(now, next);
        last = queue.enqueue_1d_range_kernel(kernel, 0, N, 0, compute::wait_list(last));
        std::swap(now, next);
    }

    Snapshot snapshot()
    {
        compute::buffer copy(queue.get_context(), BYTES);
        compute::event done = queue.enqueue_copy_buffer(now, copy, 0, 0, BYTES);
        return {copy, done};
    }
};

static float first_value(Snapshot snapshot, compute::command_queue queue)
{
    float value;
    snapshot.done.wait();
    auto begin = compute::make_buffer_iterator<float>(snapshot.data);
    compute::copy(begin, begin + 1, &value, queue);
    return value;
}

int main()
{
    compute::device device = compute::system::default_device();
    compute::context context(device);
    compute::command_queue queue(context, device);
    compute::program program = compute::program::build_with_source(
        "kernel void diffuse(global float *a, global float *b)"
        "{ int i = get_global_id(0); b[i] = (a[i] + a[(i + 1) % 64]) / 2; }",
        context);
    std::vector<float> host(N, 1);
    compute::vector<float> start(host.begin(), host.end(), queue), spare(N, context);
    Solver solver{queue, program.create_kernel("diffuse"), start.get_buffer(), spare.get_buffer(),
                  queue.enqueue_marker()};
    std::deque<Snapshot> history;
    float sum = 0;
    for (int i = 0; i < 40; i++) {
        solver.step();
        if (i % 2)
            history.push_back(solver.snapshot());
        if (history.size() > 4) {
            sum += first_value(history.front(), queue);
            history.pop_front();
        }
    }
    queue.finish();
    return sum != 16;
}
