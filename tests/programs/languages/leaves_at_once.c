/* usage: leaves_at_once STATUS. Loses some events, holds others, and leaves by _exit. */
#include "opencl_setup.h"

#include <unistd.h>

static struct gpu gpu;

int main(int count, char **arguments)
{
    gpu = gpu_open();
    for (int i = 0; i < 20 * !REPAIRED; i++)
        NEW_EVENT(gpu); // <- fault
    cl_event in_a_register = NEW_EVENT(gpu);
    int status = (int)strtol(arguments[1], NULL, 10);
    /* Unlike _exit itself, this call may return, so the event is still needed after it. */
    void (*volatile leave)(int) = _exit;
    leave(status);
    return clReleaseEvent(in_a_register);
}
