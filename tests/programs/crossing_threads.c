/* usage: crossing_threads THREADS SECONDS. Threads release each other's events. */
#include "opencl_setup.h"

#include <pthread.h>
#include <unistd.h>

static struct gpu gpu;
static cl_event mailboxes[257];
static bool stop;

static void *exchange(void *seed_value)
{
    for (unsigned seed = (unsigned)(long)seed_value; !__atomic_load_n(&stop, __ATOMIC_RELAXED);) {
        cl_event event = NEW_EVENT(gpu);
        CHECK(clRetainEvent(event));
        cl_event other =
            __atomic_exchange_n(&mailboxes[rand_r(&seed) % 257], event, __ATOMIC_ACQ_REL);
        CHECK(clSetUserEventStatus(event, CL_COMPLETE) || clReleaseEvent(event));
        CHECK(other && clReleaseEvent(other));
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[64];
    long thread_count = strtol(arguments[1], NULL, 10);
    gpu = gpu_open();
    for (long i = 0; i < thread_count; i++)
        CHECK(pthread_create(&threads[i], NULL, exchange, (void *)i));
    sleep((unsigned)strtol(arguments[2], NULL, 10));
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (long i = 0; i < thread_count; i++)
        CHECK(pthread_join(threads[i], NULL));
    for (int i = 0; i < 257; i++)
        CHECK(mailboxes[i] && clReleaseEvent(mailboxes[i]));
    gpu_close(gpu);
}
