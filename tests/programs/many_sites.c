/* usage: many_sites FIRST COUNT. Leaks events from that many stacks, which differ by their number.
 */
#include "level_zero_setup.h"

static ze_event_pool_handle_t pool;

static void descend(long path, long events)
{
    ze_event_handle_t event;
    if (path <= 1) {
        while (events--)
            CHECK(zeEventCreate(pool, &event_description, &event));
    } else if (path % 2) { // NOLINT(bugprone-branch-clone)
        descend(path / 2, events);
    } else {
        descend(path / 2, events);
    }
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    NEW_POOL(gpu, &pool);
    long first = strtol(arguments[1], NULL, 10);
    for (long path = first; path < first + strtol(arguments[2], NULL, 10); path++)
        descend(path, path % 7 + 1);
    CHECK(zeEventPoolDestroy(pool) || zeContextDestroy(gpu.context));
}
