/* Gives up at once on a failure, while another thread is at work with handles of its own. */
#include "opencl_setup.h"

#include <pthread.h>
#include <unistd.h>

static struct gpu gpu;
static volatile bool is_done;

static void *work(void *unused)
{
    cl_mem held = NEW_BUFFER(gpu, 4);
    for (cl_mem next; !is_done; held = next) {
        next = NEW_BUFFER(gpu, 4);
        clReleaseMemObject(held);
    }
    clReleaseMemObject(held);
    return NULL;
}

int main(void)
{
    pthread_t worker;
    gpu = gpu_open();
    CHECK(pthread_create(&worker, NULL, work, NULL));
    usleep(20000);
    cl_event event = NEW_EVENT(gpu);
    usleep(20000);
    REQUIRE(event);
    is_done = true;
    CHECK(pthread_join(worker, NULL) || clReleaseEvent(event));
    gpu_close(gpu);
}
