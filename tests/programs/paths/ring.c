/* Finished operations sit in their queue's ring until it wraps. All are released in the end. */
#include "opencl_setup.h"

enum {
    QUEUES = 2,
    RING = REPAIRED ? 32 : 2048
};

struct operation {
    long serial;
    cl_event signal;
};

struct queue {
    long submitted;
    struct operation *pending[RING];
};

static struct queue *queues[QUEUES];

static void retire(struct operation *operation)
{
    if (operation)
        CHECK(clReleaseEvent(operation->signal));
    free(operation);
}

static void submit(struct gpu gpu, struct queue *queue)
{
    struct operation *operation = calloc(1, sizeof *operation);
    REQUIRE(operation);
    operation->serial = queue->submitted++;
    CHECK(clEnqueueMarkerWithWaitList(gpu.queue, 0, NULL, &operation->signal)); // <- fault
    retire(queue->pending[operation->serial % RING]);
    queue->pending[operation->serial % RING] = operation;
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (int q = 0; q < QUEUES; q++)
        queues[q] = calloc(1, sizeof *queues[q]);
    for (int i = 0; i < 12000; i++) {
        submit(gpu, queues[i % QUEUES]);
        if (i % 32 == 31)
            CHECK(clFinish(gpu.queue));
    }
    for (int q = 0; q < QUEUES; q++) {
        for (int i = 0; i < RING; i++)
            retire(queues[q]->pending[i]);
        free(queues[q]);
    }
    gpu_close(gpu);
}
