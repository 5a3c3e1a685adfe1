/*
 * Events wait in a list that only an exit handler empties.
 * finds: hoard 3000 cl_event at fault growing=true help=exit
 */
#include "opencl_setup.h"

static cl_event pending[3000];
static int count;

static void release_pending(void)
{
    while (count > 0)
        clReleaseEvent(pending[--count]);
}

int main(void)
{
    struct gpu gpu = gpu_open();
    CHECK(atexit(release_pending));
    for (int i = 0; i < 3000; i++) {
        pending[count++] = NEW_EVENT(gpu); // <- fault
        if (REPAIRED && count == 100)
            release_pending();
    }
    gpu_close(gpu);
}
