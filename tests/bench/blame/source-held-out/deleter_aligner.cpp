// Aligns batches of DNA reads on worker threads, with standard smart pointers around the handles.
#include "../source/common.h"
#include <memory>
#include <mutex>
#include <queue>
#include <thread>
#include <vector>

struct cl_deleter {
    void operator()(cl_mem mem) const
    {
        clReleaseMemObject(mem);
    }
    void operator()(cl_event event) const
    {
        clReleaseEvent(event);
    }
    void operator()(cl_command_queue queue) const
    {
        clReleaseCommandQueue(queue);
    }
};
using mem_ptr = std::unique_ptr<_cl_mem, cl_deleter>;
using event_ptr = std::unique_ptr<_cl_event, cl_deleter>;
using queue_ptr = std::unique_ptr<_cl_command_queue, cl_deleter>;
using context_ptr = std::shared_ptr<_cl_context>;

static mem_ptr share(cl_mem mem)
{
    check(clRetainMemObject(mem));
    return mem_ptr(mem);
}

static queue_ptr share(cl_command_queue queue)
{
    check(clRetainCommandQueue(queue));
    return queue_ptr(queue);
}

static mem_ptr upload(const context_ptr &context, char base)
{
    std::vector<char> bases(BYTES, base);
    cl_int status;
    mem_ptr mem(clCreateBuffer(context.get(), CL_MEM_COPY_HOST_PTR, BYTES, bases.data(), &status));
    check(status);
    return mem;
}

struct batch {
    int number;
    mem_ptr reads;
};

struct seed_index {
    mem_ptr genome;
    std::shared_ptr<seed_index> other_strand;
};

// Never destroyed, because a worker may still use it while the process exits.
static struct unmapped_reads {
    std::mutex lock;
    std::queue<mem_ptr> waiting;
} &unmapped = *new unmapped_reads;

class aligner
{
  public:
    aligner(cl_command_queue shared_queue, cl_mem reference)
    {
        queue = share(shared_queue); // <- owner_aligner
        genome = share(reference);   // <- owner_aligner
    }

    void align(const batch &work)
    {
        cl_event raw;
        cl_mem reads = work.reads.get();
        check(clEnqueueCopyBuffer(queue.get(), genome.get(), reads, 0, 0, 32, 0, nullptr, &raw));
        event_ptr extended(raw);
        check(clWaitForEvents(1, &raw));
        if (work.number % 4 == 1) {
            std::lock_guard<std::mutex> guard(unmapped.lock);
            unmapped.waiting.push(share(reads)); // <- container_unmapped
        }
        score(reads, work.number % 5 == 3);
    }

  private:
    int score(cl_mem reads, bool is_low_quality)
    {
        check(clRetainMemObject(reads)); // <- branch_quality
        if (is_low_quality) {
            if (!fault("branch_quality"))
                clReleaseMemObject(reads);
            return 0;
        }
        int best;
        check(clEnqueueReadBuffer(queue.get(), reads, CL_TRUE, 0, 4, &best, 0, nullptr, nullptr));
        clReleaseMemObject(reads);
        return best;
    }

    queue_ptr queue;
    mem_ptr genome;
};

static void align_lane(context_ptr context, aligner *worker, int lane)
{
    for (int number = lane; number < 16; number += 2) {
        mem_ptr reads = upload(context, "ACGT"[number % 4]); // <- smart_reads
        auto *work = new batch{number, nullptr};
        work->reads = share(reads.get()); // <- branch_duplicate
        if (fault("smart_reads"))
            reads.release();
        if (number % 7 == 6) {
            if (!fault("branch_duplicate"))
                delete work;
            continue;
        }
        worker->align(*work);
        delete work;
    }
}

static void drain(queue_ptr queue)
{
    check(clFinish(fault("smart_drain") ? queue.release() : queue.get()));
}

int main()
{
    cl_device_id device = first_device();
    context_ptr context(clCreateContext({}, 1, &device, {}, {}, {}), clReleaseContext);
    queue_ptr queue(clCreateCommandQueueWithProperties(context.get(), device, nullptr, nullptr));
    mem_ptr genome = upload(context, 'N');

    auto forward = std::make_shared<seed_index>(), reverse = std::make_shared<seed_index>();
    forward->genome = share(genome.get()); // <- owner_strands
    reverse->genome = share(genome.get()); // <- owner_strands
    forward->other_strand = reverse;
    reverse->other_strand = forward;

    std::vector<aligner *> workers;
    std::vector<std::thread> threads;
    for (int lane = 0; lane < 2; lane++) {
        workers.push_back(new aligner(queue.get(), (lane ? reverse : forward)->genome.get()));
        threads.emplace_back(align_lane, context, workers.back(), lane);
    }
    for (std::thread &thread : threads)
        thread.join();
    drain(share(queue.get())); // <- smart_drain

    printf("%zu batches are unmapped\n", unmapped.waiting.size());
    if (!fault("container_unmapped"))
        unmapped.waiting = {};
    if (!fault("owner_aligner"))
        for (aligner *worker : workers)
            delete worker;
    if (!fault("owner_strands"))
        reverse->other_strand.reset();
}
