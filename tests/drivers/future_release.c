/* Libraries of a release that nobody has seen, whose functions kept their names but not their
 * arguments. */
#include <stdbool.h>
#include <string.h>

int urLoaderInit(void)
{
    return 0;
}

#define TEN(name)                                                                       \
    long name##0, long name##1, long name##2, long name##3, long name##4, long name##5, \
        long name##6, long name##7, long name##8, long name##9

int urEnqueueKernelLaunch(TEN(a), TEN(b), TEN(c), TEN(d))
{
    return (int)(a0 + b0 + d9);
}

int cuInit(void)
{
    return 0;
}

static int create_with_output_first(void **event)
{
    *event = event;
    return 0;
}

static int create_with_output_last(long flags, void **event)
{
    return create_with_output_first(event);
}

int cuGetProcAddress_v2(const char *name, void **found, int version, long flags, int *outcome)
{
    bool has_changed = version >= 99000 && strcmp(name, "cuEventCreate") == 0;
    *found = has_changed ? (void *)create_with_output_last : (void *)create_with_output_first;
    return 0;
}
