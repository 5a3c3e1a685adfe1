/* Exits while another thread's release is being unwound, as after a driver's last callback. */
#include "opencl_setup.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static __thread bool is_releasing;
static sem_t entered;

/* Unwinders ask this where a new frame's tables are. */
int dl_iterate_phdr(int (*callback)(struct dl_phdr_info *, size_t, void *), void *data)
{
    static __typeof__(dl_iterate_phdr) *real;
    if (!real)
        real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    if (is_releasing) {
        is_releasing = false;
        sem_post(&entered);
        usleep(20000);
    }
    return real(callback, data);
}

static void *release(void *event)
{
    is_releasing = true;
    CHECK(clReleaseEvent(event));
    return NULL;
}

int main(void)
{
    struct gpu gpu = gpu_open();
    CHECK(clReleaseEvent(NEW_EVENT(gpu)));
    cl_event event = NEW_EVENT(gpu);
    gpu_close(gpu);
    CHECK(sem_init(&entered, 0, 0) || pthread_create(&(pthread_t){0}, NULL, release, event));
    sem_wait(&entered);
}
