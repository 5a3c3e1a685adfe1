/*
 * Threads create and destroy events until killed, keeping count in a file, so that the ledger can
 * be held against what they had really done.
 */
#include "level_zero_setup.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    THREADS = 4,
    HELD = 3000
};

static ze_event_pool_handle_t pool;

static void *churn(void *own_counts)
{
    volatile long *created = own_counts, *destroyed = created + 1;
    ze_event_handle_t held[HELD] = {0};
    for (unsigned seed = (unsigned)(long)own_counts;;) {
        ze_event_handle_t *event = &held[rand_r(&seed) % HELD];
        if (*event) {
            CHECK(zeEventDestroy(*event));
            ++*destroyed;
            *event = NULL;
        } else {
            CHECK(zeEventCreate(pool, &event_description, event)); // <- fault
            ++*created;
        }
    }
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    long *counts =
        mmap(NULL, sizeof(long[THREADS][2]), PROT_WRITE, MAP_SHARED, open(arguments[1], O_RDWR), 0);
    REQUIRE(counts != MAP_FAILED);
    NEW_POOL(gpu, &pool);
    REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, churn, counts + 2 * i));
    pause();
}
