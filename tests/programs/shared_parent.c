/*
 * Threads make events in one pool, and each destroys its neighbour's. The pool goes when the
 * argument's number of events is left, and then those do.
 */
#include "level_zero_setup.h"

#include <pthread.h>

enum {
    THREADS = 6,
    EACH = 5000
};

static ze_event_pool_handle_t pool;
static ze_event_handle_t events[THREADS][EACH];
static pthread_barrier_t made;
static long left;

static void *work(void *data)
{
    long own = (long)data, next = (own + 1) % THREADS;
    for (int i = 0; i < EACH; i++)
        CHECK(zeEventCreate(pool, &event_description, &events[own][i]));
    pthread_barrier_wait(&made);
    for (long i = next ? 0 : left; i < EACH; i++)
        CHECK(zeEventDestroy(events[next][i]));
    return NULL;
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    pthread_t threads[THREADS];
    left = strtol(arguments[1], NULL, 10);
    CHECK(pthread_barrier_init(&made, NULL, THREADS));
    for (int round = 0; round < 3; round++) {
        NEW_POOL(gpu, &pool);
        for (long i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, work, (void *)i));
        for (long i = 0; i < THREADS; i++)
            CHECK(pthread_join(threads[i], NULL));
        CHECK(zeEventPoolDestroy(pool)); // <- fault
        for (long i = 0; i < left; i++)
            CHECK(zeEventDestroy(events[0][i]));
    }
    CHECK(zeContextDestroy(gpu.context));
}
