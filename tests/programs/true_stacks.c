/* Preloaded before the recorder, it prints each event's stack as glibc's backtrace finds it. */
#include "check.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

static void print_stack(void)
{
    void *frames[64];
    int count = backtrace(frames, 64);
    printf("stack");
    for (int i = 2; i < count; i++) {
        Dl_info info;
        struct link_map *map;
        REQUIRE(dladdr1(frames[i], &info, (void **)&map, RTLD_DL_LINKMAP));
        printf(" %lu", (unsigned long)frames[i] - map->l_addr - 1);
    }
    puts("");
}

void *clCreateUserEvent(void *context, int *status)
{
    print_stack();
    return ((void *(*)(void *, int *))dlsym(RTLD_NEXT, __func__))(context, status);
}
