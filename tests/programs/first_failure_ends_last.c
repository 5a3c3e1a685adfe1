/*
 * usage: first_failure_ends_last [FILE]. Three failures lose the same event, and the first also
 * stores it in a global. Given a file, the first waits until the third has made that file.
 */
#include "opencl_setup.h"

#include <fcntl.h>
#include <unistd.h>

static volatile cl_event only_in_first_failure;

int main(int count, char **arguments)
{
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    REQUIRE(context);
    cl_event lost = clCreateUserEvent(context, NULL);
    REQUIRE(lost);
    cl_event first = clCreateUserEvent(context, NULL);
    cl_event second = clCreateUserEvent(context, NULL);
    cl_event third = clCreateUserEvent(context, NULL);
    if (!first) {
        only_in_first_failure = lost;
        while (count > 1 && access(arguments[1], F_OK) != 0)
            usleep(1000);
    }
    if (!third && count > 1)
        close(creat(arguments[1], 0600));
    const cl_event made[] = {first, second, third, first && second && third ? lost : NULL};
    for (size_t i = 0; i < 4; i++)
        if (made[i])
            clReleaseEvent(made[i]);
    clReleaseContext(context);
}
