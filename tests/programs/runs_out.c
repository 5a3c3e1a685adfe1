/*
 * usage: runs_out repaired|cleans-up|crashes|drops-cache
 * Keeps each step's result until the driver itself refuses one, under a limit on its address space.
 */
#ifdef ZERO
#include "level_zero_setup.h"
#else
#include "opencl_setup.h"
#endif

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

enum {
    SIZE = 16 << 20,
    ROOM = 40 * SIZE,
    STEPS = 100,
};

#define IS(name) (strcmp(arguments[1], name) == 0)

static struct gpu gpu;

#ifdef ZERO
static const ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
#define MAKE(place, size) !zeMemAllocHost(gpu.context, &on_host, size, 8, place)
#define DROP(handle) CHECK(zeMemFree(gpu.context, handle))
#define CLOSE() CHECK(zeContextDestroy(gpu.context))
#else
static char source[4 * SIZE];
#define MAKE(place, size) \
    (*(place) = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, size, source, NULL))
#define DROP(handle) CHECK(clReleaseMemObject(handle))
#define CLOSE() gpu_close(gpu)
#endif

static void leave_only_room(void)
{
    unsigned long pages;
    FILE *sizes = fopen("/proc/self/statm", "r");
    REQUIRE(sizes && fscanf(sizes, "%lu", &pages) == 1); // NOLINT(cert-err34-c)
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){pages * 4096 + ROOM, RLIM_INFINITY}));
}

int main(int count, char **arguments)
{
    void *model, *results[STEPS];
    int kept = 0;
    gpu = gpu_open();
    REQUIRE(MAKE(&model, 4 * SIZE)); // <- model
    leave_only_room();
    for (int step = 0; step < STEPS; step++) {
        if (MAKE(&results[kept], SIZE)) { // <- fault
            if (IS("repaired"))
                DROP(results[kept]);
            else
                kept++;
            continue;
        }
        printf("%d\n", kept);
        fflush(stdout);
        if (IS("crashes"))
            raise(SIGKILL);
        if (!IS("drops-cache"))
            break;
        while (kept)
            DROP(results[--kept]);
    }
    while (kept)
        DROP(results[--kept]);
    DROP(model);
    CLOSE();
}
