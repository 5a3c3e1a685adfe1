/* usage: uses_future_release ur|changed|unchanged. Calls drivers/future_release.c. */
#include "check.h"

#include <string.h>

int urEnqueueKernelLaunch(long first, ...);
int cuGetProcAddress_v2(const char *name, void *found, int version, long flags, int *outcome);

#define TEN(value) value, value, value, value, value, value, value, value, value, value

int main(int count, char **arguments)
{
    int (*create)(long, ...);
    void *handle;
    if (strcmp(arguments[1], "ur") == 0) {
        CHECK(urEnqueueKernelLaunch(TEN(1L), TEN(20L), TEN(8L), TEN(300L)) - 321);
    } else if (strcmp(arguments[1], "changed") == 0) {
        CHECK(cuGetProcAddress_v2("cuEventCreate", &create, 99000, 0, NULL) || create(8, &handle));
    } else {
        CHECK(cuGetProcAddress_v2("cuStreamCreate", &create, 99000, 0, NULL));
        CHECK(create((long)&handle, 0)); // <- fault
    }
    puts("done");
}
