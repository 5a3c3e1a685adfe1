/* usage: shared_window THREADS WINDOW ROUNDS. Threads share WINDOW places for events. */
#include "level_zero_setup.h"

#include <pthread.h>

static struct place {
    _Alignas(64) bool is_taken;
    ze_event_handle_t event;
} places[64];
static ze_event_pool_handle_t pool;
static long window, rounds;

static void fill_or_empty(struct place *place)
{
    if (place->event) {
        CHECK(zeEventDestroy(place->event));
        place->event = NULL;
    } else {
        CHECK(zeEventCreate(pool, &event_description, &place->event));
    }
}

static void *work(void *seed_value)
{
    unsigned seed = (unsigned)(long)seed_value;
    for (long i = 0; i < rounds; i++) {
        struct place *place = &places[rand_r(&seed) % window];
        if (__atomic_exchange_n(&place->is_taken, true, __ATOMIC_ACQUIRE))
            continue;
        fill_or_empty(place);
        __atomic_store_n(&place->is_taken, false, __ATOMIC_RELEASE);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[64];
    long thread_count = strtol(arguments[1], NULL, 10);
    window = strtol(arguments[2], NULL, 10);
    rounds = strtol(arguments[3], NULL, 10);
    struct gpu gpu = gpu_open();
    NEW_POOL(gpu, &pool);
    for (long i = 0; i < thread_count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)i));
    for (long i = 0; i < thread_count; i++)
        CHECK(pthread_join(threads[i], NULL));
    for (long i = 0; i < window; i++)
        CHECK(places[i].event && zeEventDestroy(places[i].event));
    CHECK(zeEventPoolDestroy(pool) || zeContextDestroy(gpu.context));
}
