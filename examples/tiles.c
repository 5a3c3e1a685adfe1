/* Keeps every tile that it makes, until it is killed. See docs/crashes.md. */
#include "device.h"
#include <signal.h>

static cl_mem tiles[50];

int main(void)
{
    open_device();
    for (int i = 0; i < 50; i++)
        tiles[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    raise(SIGKILL); /* as the kernel does when the machine has no memory left */
    close_device();
    return 0;
}
