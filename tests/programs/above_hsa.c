/* Uses OpenCL on drivers/opencl_on_hsa.c, and HSA itself in the way that its argument names. */
#include "hsa_signals.h"
#include "opencl_setup.h"

#include <string.h>

static hsa_signal_t own;

static void makes(const char *text, const void *details, size_t size, void *data)
{
    NEW_SIGNAL(&own); // <- callback
}

static void makes_last(const char *text, const void *details, size_t size, void *data)
{
    hsa_signal_create(1, 0, NULL, &own);
}

static void destroys_last(const char *text, const void *details, size_t size, void *data)
{
    hsa_signal_destroy(own);
}

static void asks_helper(const char *text, const void *details, size_t size, void *data)
{
    helper_make_signal();
    own.handle = 0;
}

int main(int count, char **words)
{
    const char *what = words[1];
    if (!strcmp(what, "only-helper")) {
        CHECK(hsa_init());
        helper_make_signal();
        return 0;
    }
    struct gpu gpu = gpu_find();
    if (!strcmp(what, "lists"))
        return 0;
    __typeof__(makes) *callback = !strcmp(what, "makes")           ? makes
                                  : !strcmp(what, "makes-last")    ? makes_last
                                  : !strcmp(what, "destroys-last") ? destroys_last
                                  : !strcmp(what, "asks-helper")   ? asks_helper
                                                                   : NULL;
    if (callback == destroys_last || !strcmp(what, "destroys-twice"))
        NEW_SIGNAL(&own);
    cl_context context = clCreateContext(NULL, 1, &gpu.device, callback, NULL, NULL); // <- context
    if (strcmp(what, "leaks-context") != 0)
        CHECK(clReleaseContext(context));
    for (int i = 0; i < 2 && !strcmp(what, "destroys-twice"); i++)
        hsa_signal_destroy(own); // <- twice
    return 0;
}
