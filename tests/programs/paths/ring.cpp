// Finished operations sit in their queue's ring until it wraps. All are released in the end.
#include "opencl_setup.h"

#include <memory>
#include <vector>

constexpr size_t RING = REPAIRED ? 32 : 2048;

struct Operation {
    cl_event signal = nullptr;

    explicit Operation(cl_command_queue queue)
    {
        CHECK(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &signal)); // <- fault
    }
    Operation(const Operation &) = delete;
    ~Operation()
    {
        clReleaseEvent(signal);
    }
};

struct Queue {
    size_t submitted = 0;
    std::vector<std::shared_ptr<Operation>> pending{RING};
};

static std::vector<std::unique_ptr<Queue>> queues;

int main()
{
    struct gpu gpu = gpu_open();
    queues.push_back(std::make_unique<Queue>());
    queues.push_back(std::make_unique<Queue>());
    for (size_t i = 0; i < 12000; i++) {
        Queue &queue = *queues[i % queues.size()];
        queue.pending[queue.submitted++ % RING] = std::make_shared<Operation>(gpu.queue);
        if (i % 32 == 31)
            CHECK(clFinish(gpu.queue));
    }
    queues.clear();
    gpu_close(gpu);
}
