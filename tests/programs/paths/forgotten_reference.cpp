// A scheduler keeps a reference to each finished event, and so to its queue and context.
#include "opencl_setup.h"

#include <map>
#include <memory>

struct Event {
    cl_event native = nullptr;

    explicit Event(cl_command_queue queue)
    {
        CHECK(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &native)); // <- fault
    }
    Event(const Event &) = delete;
    ~Event()
    {
        clReleaseEvent(native);
    }
};

struct Command {
    bool finished = false;
    std::shared_ptr<Event> completion;
};

struct Scheduler {
    std::map<int, Command> history;
};

// It is never destroyed, as is usual for what must outlive other static objects.
Scheduler *scheduler;

int main()
{
    struct gpu gpu = gpu_open();
    scheduler = new Scheduler;
    for (int i = 0; i < 20; i++) {
        auto event = std::make_shared<Event>(gpu.queue);
        scheduler->history[i].completion = event;
        CHECK(clWaitForEvents(1, &event->native));
        scheduler->history[i].finished = true;
        if (REPAIRED)
            scheduler->history.erase(i);
    }
    gpu_close(gpu);
}
