/* usage: many_holders stacks|handles COUNT. One reference too many, among a great many pairs. */
#include "opencl_setup.h"

#include <string.h>

#define KEPT_APART __attribute__((noinline))

/* Each path through the tree is another stack. */
static KEPT_APART void descend(cl_context context, long path, int levels)
{
    if (!levels) {
        CHECK(clRetainContext(context));
        CHECK(clReleaseContext(context));
    } else if (path & 1) { // NOLINT(bugprone-branch-clone)
        descend(context, path >> 1, levels - 1);
    } else {
        descend(context, path >> 1, levels - 1);
    }
}

static KEPT_APART void keep_context(cl_context context)
{
    CHECK(clRetainContext(context)); // <- stacks
}

static KEPT_APART void borrow(cl_event event)
{
    CHECK(clRetainEvent(event));
    CHECK(clReleaseEvent(event));
}

static KEPT_APART void keep_event(cl_event event)
{
    CHECK(clRetainEvent(event)); // <- handles
}

int main(int count, char **words)
{
    REQUIRE(count == 3);
    struct gpu gpu = gpu_open();
    long rounds = strtol(words[2], NULL, 10);
    for (long i = 0; !strcmp(words[1], "stacks") && i < rounds; i++) {
        descend(gpu.context, i, 15);
        if (i == rounds / 2)
            keep_context(gpu.context);
    }
    for (long i = 0; !strcmp(words[1], "handles") && i < rounds; i++) {
        cl_event event = NEW_EVENT(gpu);
        borrow(event);
        keep_event(event);
        CHECK(clReleaseEvent(event));
    }
    gpu_close(gpu);
}
