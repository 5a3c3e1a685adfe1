/* A CUDA 13.2 driver that has every function that it is asked for, but no device. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NO_DEVICE = 100
};

int cuInit(void)
{
    return NO_DEVICE;
}

int cuDriverGetVersion(int *version)
{
    *version = 13020;
    return 0;
}

int cuMemCreate(void **allocation)
{
    *allocation = malloc(1);
    return 0;
}

static int register_callback(void *callback, void *data, void **handle)
{
    *handle = malloc(1);
    return 0;
}

static int deregister_callback(void *handle)
{
    free(handle);
    return 0;
}

static int look_up(const char *name, void **found, int version, long flags, int *outcome)
{
    puts(name);
    /* The runtime's first lookup is of the empty name. */
    if (!*name) {
        *found = NULL;
        return 0;
    }
    *found = strcmp(name, "cuGetProcAddress") == 0     ? (void *)look_up
             : strcmp(name, "cuDriverGetVersion") == 0 ? (void *)cuDriverGetVersion
             : strstr(name, "cuCoredumpRegister")      ? (void *)register_callback
             : strstr(name, "cuCoredumpDeregister")    ? (void *)deregister_callback
                                                       : (void *)cuInit;
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **found, int version, long flags, int *outcome)
{
    return look_up(name, found, version, flags, outcome);
}
