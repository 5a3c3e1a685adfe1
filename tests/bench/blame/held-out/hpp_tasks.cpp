// Runs deferred jobs on pooled buffers, and keeps their events for a profile.
#include <CL/opencl.hpp>
#include <functional>
#include <list>
#include <memory>

constexpr size_t N = 128, BYTES = N * sizeof(int);

class Pool
{
  public:
    explicit Pool(const cl::Context &context) : context(context)
    {
    }

    cl::Buffer take()
    {
        if (spare.empty())
            return cl::Buffer(context, CL_MEM_READ_WRITE, BYTES);
        cl::Buffer buffer = spare.back();
        spare.pop_back();
        return buffer;
    }

    void give(const cl::Buffer &buffer)
    {
        spare.push_back(buffer);
    }

  private:
    cl::Context context;
    std::vector<cl::Buffer> spare;
};

struct Profile {
    std::list<cl::Event> events;
    cl::Event latest;

    void add(cl::Event event)
    {
        latest = event;
        events.push_back(event);
        if (events.size() > 8)
            events.pop_front();
    }
};

using Job = std::function<cl::Event()>;

static Job make_job(cl::CommandQueue queue, cl::Kernel kernel, cl::Buffer buffer, int amount)
{
    return [=]() mutable {
        cl::KernelFunctor<cl::Buffer, int> add(kernel);
        return add(cl::EnqueueArgs(queue, cl::NDRange(N)), buffer, amount);
    };
}

int main()
{
    cl::Context context(CL_DEVICE_TYPE_ALL);
    std::vector<cl::CommandQueue> queues{cl::CommandQueue(context), cl::CommandQueue(context)};
    cl::Program program(
        context, "kernel void add(global int *a, int k) { a[get_global_id(0)] += k; }", true);
    cl::Kernel kernel(program, "add");
    auto pool = std::make_shared<Pool>(context);
    Profile profile;
    int sum = 0;
    for (int round = 0; round < 20; round++) {
        cl::CommandQueue queue = queues[round % 2];
        cl::Buffer buffer = pool->take();
        queue.enqueueFillBuffer(buffer, 0, 0, BYTES);
        std::vector<Job> jobs;
        for (int amount = 1; amount <= 3; amount++)
            jobs.push_back(make_job(queue, kernel, buffer, amount));
        for (Job &job : jobs)
            profile.add(job());
        profile.latest.wait();
        int first;
        queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof first, &first);
        sum += first;
        if (round % 4)
            pool->give(buffer);
    }
    return sum != 120;
}
