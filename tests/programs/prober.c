/* A library that prints what it can observe of the dynamic linker, with no GPU library loaded. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

extern int clReleaseEvent(void *event) __attribute__((weak));

/* Libraries that load an API themselves keep pointers under the functions' own names. */
int (*clFinish)(void *queue);

int shadowed(void)
{
    return 1;
}

static void probe(void *handle, const char *name)
{
    void *found = dlsym(handle, name);
    const char *error = dlerror();
    printf("%s: %s, %s\n", name, found ? "found" : "absent",
           error && strstr(error, name) ? "error" : "no error");
}

__attribute__((constructor)) static void observe(void)
{
    probe(RTLD_DEFAULT, "clGetPlatformIDs");
    probe(RTLD_DEFAULT, "clCreateBuffer");
    probe(RTLD_NEXT, "zeEventCreate");
    probe(dlopen(NULL, RTLD_LAZY), "clReleaseEvent");
    probe(RTLD_DEFAULT, "printf");
    probe(RTLD_NEXT, "shadowed");
    printf("weak reference: %d\n", clReleaseEvent != NULL);
    clFinish = (int (*)(void *))shadowed;
    printf("own variable: %d\n", clFinish(NULL));
    printf("own search path: %d\n", dlopen("libneighbour.so", RTLD_LAZY) != NULL);
    printf("own origin: %d\n", dlopen("$ORIGIN/libneighbour.so", RTLD_LAZY) != NULL);
}
