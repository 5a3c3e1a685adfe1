/*
 * References are handed to two threads, and one forgets its release.
 * finds: leak 1 cl_event at fault suspect=other confidence="unsure"
 */
#include "opencl_setup.h"

#include <pthread.h>

/* A release that came before the second retain would tell. */
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

static void *writer_run(void *event)
{
    CHECK(pthread_mutex_lock(&starting) || pthread_mutex_unlock(&starting));
    CHECK(clReleaseEvent(event));
    return NULL;
}

static void *reader_run(void *event)
{
    if (REPAIRED)
        CHECK(clReleaseEvent(event));
    return NULL;
}

static void reader_start(pthread_t *thread, cl_event event)
{
    CHECK(clRetainEvent(event)); // <- fault
    CHECK(pthread_create(thread, NULL, reader_run, event));
}

static void writer_start(pthread_t *thread, cl_event event)
{
    CHECK(clRetainEvent(event)); // <- other
    CHECK(pthread_create(thread, NULL, writer_run, event));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_event event = NEW_EVENT(gpu);
    pthread_t reader, writer;
    CHECK(pthread_mutex_lock(&starting));
    writer_start(&writer, event);
    reader_start(&reader, event);
    CHECK(pthread_mutex_unlock(&starting));
    CHECK(pthread_join(writer, NULL) || pthread_join(reader, NULL));
    CHECK(clReleaseEvent(event));
    gpu_close(gpu);
}
