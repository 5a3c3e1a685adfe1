/* Preloaded before the recorder, it prints each event's stack as glibc's unwinder finds it. */
#include "check.h"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

/* The first two frames are this file's. */
static _Unwind_Reason_Code print_frame(struct _Unwind_Context *context, void *count)
{
    int was_interrupted, number = (*(int *)count)++;
    char *address = (char *)_Unwind_GetIPInfo(context, &was_interrupted);
    if (address && number >= 2) {
        Dl_info info;
        struct link_map *map;
        REQUIRE(dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP));
        printf(" %lu", (unsigned long)address - map->l_addr - !was_interrupted);
    }
    return number < 63 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void print_stack(void)
{
    printf("stack");
    _Unwind_Backtrace(print_frame, &(int){0});
    puts("");
}

void *clCreateUserEvent(void *context, int *status)
{
    print_stack();
    return ((void *(*)(void *, int *))dlsym(RTLD_NEXT, __func__))(context, status);
}
