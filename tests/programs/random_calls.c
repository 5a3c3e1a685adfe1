/* usage: random_calls SEED. Creates, retains, uses and releases at random, with a few mistakes. */
#include "opencl_setup.h"

enum {
    SLOTS = 24,
    STEPS = 20000
};

static struct slot {
    cl_event event;
    int references;
} slots[SLOTS];
static struct gpu gpu;

static void step(struct slot *slot, int choice)
{
    if (choice < 2 && slot->event && !slot->references) {
        clReleaseEvent(slot->event);
    } else if (choice < 4 && slot->event && !slot->references) {
        clRetainEvent(slot->event);
        clReleaseEvent(slot->event);
    } else if (choice < 6 || !slot->references) {
        *slot = (struct slot){NEW_EVENT(gpu), 1};
    } else if (choice < 350) {
        slot->references += clRetainEvent(slot->event) == CL_SUCCESS;
    } else if (choice < 400) {
        clFinish(gpu.queue);
    } else {
        slot->references -= clReleaseEvent(slot->event) == CL_SUCCESS;
    }
}

int main(int count, char **arguments)
{
    srand((unsigned)strtoul(arguments[1], NULL, 10));
    gpu = gpu_open();
    for (int i = 0; i < STEPS; i++) {
        struct slot *slot = &slots[rand() % SLOTS];
        if (rand() % 2) // NOLINT(bugprone-branch-clone): the two calls give two stacks
            step(slot, rand() % 1000);
        else
            step(slot, rand() % 1000);
    }
    gpu_close(gpu);
}
