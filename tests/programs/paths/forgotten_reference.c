/* A scheduler keeps a reference to each finished event, and so to its queue and context. */
#include "opencl_setup.h"

struct event {
    int references;
    cl_event native;
};

struct command {
    struct command *next;
    struct event *completion;
};

struct scheduler {
    long submitted;
    struct command *history;
};

static struct scheduler scheduler;

static void event_drop(struct event *event)
{
    if (--event->references == 0) {
        CHECK(clReleaseEvent(event->native));
        free(event);
    }
}

static struct event *submit(struct gpu gpu)
{
    struct event *event = calloc(1, sizeof *event);
    struct command *command = calloc(1, sizeof *command);
    REQUIRE(event && command);
    CHECK(clEnqueueMarkerWithWaitList(gpu.queue, 0, NULL, &event->native)); // <- fault
    event->references = 2;
    *command = (struct command){scheduler.history, event};
    scheduler.history = command;
    scheduler.submitted++;
    return event;
}

static void forget_finished(void)
{
    while (scheduler.history) {
        struct command *command = scheduler.history;
        scheduler.history = command->next;
        event_drop(command->completion);
        free(command);
    }
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (int i = 0; i < 20; i++) {
        struct event *event = submit(gpu);
        CHECK(clWaitForEvents(1, &event->native));
        event_drop(event);
        if (REPAIRED)
            forget_finished();
    }
    gpu_close(gpu);
}
