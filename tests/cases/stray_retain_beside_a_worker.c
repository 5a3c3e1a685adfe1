/*
 * A retain is on every leaked handle and on no other. Some of them are also lent to a thread.
 * finds: leak 10 cl_event at fault confidence="likely"
 */
#include "opencl_setup.h"

#include <pthread.h>
#include <stdbool.h>

static void trace(cl_event event)
{
    if (!REPAIRED)
        CHECK(clRetainEvent(event)); // <- fault
}

static void *work(void *event)
{
    CHECK(clReleaseEvent(event));
    return NULL;
}

static void lend(cl_event event)
{
    CHECK(clRetainEvent(event));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (volatile int i = 0; i < 40; i++) {
        cl_event event = NEW_EVENT(gpu);
        bool is_lent = i % 8 == 0;
        if (is_lent)
            lend(event);
        if (i % 4 == 0)
            trace(event);
        pthread_t worker;
        if (is_lent)
            CHECK(pthread_create(&worker, NULL, work, event) || pthread_join(worker, NULL));
        CHECK(clReleaseEvent(event));
    }
    gpu_close(gpu);
}
