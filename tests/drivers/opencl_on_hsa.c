/*
 * An installable OpenCL driver that works through HSA, as ROCm's does. It makes signals when its
 * platform and devices are listed and with each context, and never destroys them. $WAY says how.
 */
#include "hsa_signals.h"
#include "opencl_setup.h"

#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

typedef void notify(const char *, const void *, size_t, void *);

struct object {
    cl_icd_dispatch *table;
    notify *at_release;
};

static cl_icd_dispatch table;
static struct object platform = {&table}, device = {&table};
static hsa_signal_t kept[64];
static size_t kept_count;

static bool is_way(const char *way)
{
    return strcmp(getenv("WAY"), way) == 0;
}

static void *make_directly(void *unused)
{
    NEW_SIGNAL(&kept[kept_count++ % 64]);
    return NULL;
}

static void make_signal(void)
{
    __typeof__(hsa_signal_create) *volatile create = NULL;
    pthread_t thread;
#ifdef TAKES_ADDRESSES
    __typeof__(hsa_signal_destroy) *volatile destroy = hsa_signal_destroy;
    create = hsa_signal_create;
    CHECK(create(1, 0, NULL, &kept[0]));
    CHECK(destroy(kept[0]));
#endif
    if (is_way("lookup"))
        create = dlsym(dlopen(getenv("HSA_LIBRARY"), RTLD_NOW), "hsa_signal_create");
    if (create) {
        CHECK(create(1, 0, NULL, &kept[kept_count++ % 64]));
    } else if (is_way("thread")) {
        CHECK(pthread_create(&thread, NULL, make_directly, NULL));
        CHECK(pthread_join(thread, NULL));
    } else if (is_way("helper")) {
        helper_make_signal();
    } else if (is_way("plugin")) {
        ((void (*)(void))dlsym(dlopen(getenv("PLUGIN"), RTLD_NOW), "helper_make_signal"))();
    } else {
        make_directly(NULL);
    }
}

static void start(void)
{
    CHECK(hsa_init());
    make_signal();
}

__attribute__((constructor)) static void start_when_loaded(void)
{
    if (is_way("constructor"))
        start();
}

static cl_int get_platform_info(cl_platform_id id, cl_platform_info what, size_t size, void *value,
                                size_t *answered)
{
    const char *text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "OpenCL 3.0 on HSA";
    if (value)
        snprintf(value, size, "%s", text);
    if (answered)
        *answered = strlen(text) + 1;
    return CL_SUCCESS;
}

static cl_int give(struct object *object, void *list, cl_uint *count)
{
    if (list)
        *(struct object **)list = object;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int get_devices(cl_platform_id id, cl_device_type type, cl_uint most, cl_device_id *list,
                          cl_uint *count)
{
    make_signal();
    return give(&device, list, count);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices, notify *callback, void *data,
                                 cl_int *status)
{
    struct object *context = malloc(sizeof *context);
    *context = (struct object){&table, callback};
    make_signal();
    return (cl_context)context;
}

/* In a variable, so that the call of it looks like one through the global offset table. */
static notify *pending;

static void run_pending(void)
{
    pending("", NULL, 0, NULL);
    pending = NULL;
}

static cl_int release_context(cl_context context)
{
    pending = ((struct object *)context)->at_release;
    if (pending && is_way("helper"))
        helper_call(run_pending);
    else if (pending)
        run_pending();
    free(context);
    return CL_SUCCESS;
}

static cl_int list_platforms(cl_uint most, cl_platform_id *list, cl_uint *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!table.clGetPlatformInfo)
        table = (cl_icd_dispatch){.clGetPlatformInfo = get_platform_info,
                                  .clGetDeviceIDs = get_devices,
                                  .clCreateContext = create_context,
                                  .clReleaseContext = release_context};
    pthread_once(&once, start);
    return give(&platform, list, count);
}

void *clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return list_platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? get_platform_info : NULL;
}
