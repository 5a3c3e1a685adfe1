/* Preloaded before the recorder, it prints each event's stack as libunwind finds it by itself. */
#include "check.h"

#include <dlfcn.h>
#include <link.h>

void *clCreateUserEvent(void *context, int *status)
{
    static int (*trace)(void **, int);
    if (!trace)
        REQUIRE(trace = dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace"));
    void *frames[63];
    int count = trace(frames, 63);
    printf("stack");
    for (int i = 1; i < count; i++) {
        Dl_info info;
        struct link_map *map;
        /* Under emulation a signal handler returns to code that is in no object. */
        int is_in_object = dladdr1(frames[i], &info, (void **)&map, RTLD_DL_LINKMAP);
        printf(" %lu", is_in_object ? (unsigned long)frames[i] - map->l_addr : 0);
    }
    puts("");
    return ((void *(*)(void *, int *))dlsym(RTLD_NEXT, __func__))(context, status);
}
