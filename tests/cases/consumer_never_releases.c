/*
 * A producer retains each event for a consumer thread, which never releases.
 * finds: leak 40 cl_event at fault
 */
#include "opencl_setup.h"

#include <pthread.h>
#include <unistd.h>

static int channel[2];

static void *consume(void *unused)
{
    cl_event event;
    while (read(channel[0], &event, sizeof(cl_event)) > 0) {
        CHECK(clSetUserEventStatus(event, CL_COMPLETE));
        if (REPAIRED)
            CHECK(clReleaseEvent(event));
    }
    return unused;
}

static void produce(struct gpu gpu)
{
    cl_event event = NEW_EVENT(gpu);
    CHECK(clRetainEvent(event)); // <- fault
    REQUIRE(write(channel[1], &event, sizeof(cl_event)) > 0);
    CHECK(clReleaseEvent(event));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    pthread_t consumer;
    CHECK(pipe(channel) || pthread_create(&consumer, NULL, consume, NULL));
    for (int i = 0; i < 40; i++)
        produce(gpu);
    CHECK(close(channel[1]) || pthread_join(consumer, NULL));
    gpu_close(gpu);
}
