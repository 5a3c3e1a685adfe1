/*
 * Threads create, retain and release shared handles at random, and print each operation, so that a
 * model can work out what must be left.
 */
#include "opencl_setup.h"

#include <pthread.h>

enum {
    THREADS = 4,
    SLOTS = 64,
    STEPS = 3000
};

static struct gpu gpu;
static struct slot {
    pthread_mutex_t lock;
    void *handle;
    int references;
    long name;
} slots[SLOTS];

static void step(struct slot *slot, bool is_event, unsigned choice, long name)
{
    const char *operation;
    if (!slot->references || choice % 64 == 0) {
        slot->handle = is_event ? (void *)NEW_EVENT(gpu) : (void *)NEW_BUFFER(gpu, 16);
        slot->references = 1;
        slot->name = name;
        operation = "create";
    } else if (choice % 5 < 2) {
        CHECK(is_event ? clRetainEvent(slot->handle) : clRetainMemObject(slot->handle));
        slot->references++;
        operation = "retain";
    } else {
        CHECK(is_event ? clReleaseEvent(slot->handle) : clReleaseMemObject(slot->handle));
        slot->references--;
        operation = "release";
    }
    printf("%s %s %ld\n", operation, is_event ? "cl_event" : "cl_mem", slot->name);
}

static void *walk(void *seed_value)
{
    unsigned seed = (unsigned)(long)seed_value;
    for (long i = 0; i < STEPS; i++) {
        int index = rand_r(&seed) % SLOTS;
        pthread_mutex_lock(&slots[index].lock);
        step(&slots[index], index % 2, (unsigned)rand_r(&seed), (long)seed_value * STEPS + i);
        pthread_mutex_unlock(&slots[index].lock);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[THREADS];
    gpu = gpu_open();
    for (long i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, walk,
                             (void *)(strtol(arguments[1], NULL, 10) * THREADS + i)));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
    gpu_close(gpu);
}
