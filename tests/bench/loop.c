/*
 * usage: loop OPERATION DEPTH STACKS THREADS SECONDS [HELD]
 * Repeats an operation from stacks of the given depth, and prints the time that one takes, in ns.
 * If SECONDS is negative, it takes one turn of that length for each line of input.
 * With HELD, it keeps that many events instead, and exits.
 */
#ifdef LEVEL_ZERO
#include "level_zero_setup.h"
#elif defined(VULKAN)
#include "vulkan_setup.h"
#else
#include "opencl_setup.h"
#endif

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

enum {
    /* The operation, the thread's function, and two frames of the C library */
    FIXED_FRAMES = 4,
    BATCH = 256,
};

struct worker {
    _Alignas(64) void *handle;
    long done;
};

static struct gpu gpu;
static void (*operation)(struct worker *);
static long depth, stacks, held;
static double seconds;
static int (*unwind_stack)(void **, int);

#define FRAME __attribute__((noinline, noclone, no_icf)) static void
#define NOT_A_TAIL_CALL() __asm__ volatile("")

FRAME nothing(struct worker *worker)
{
    NOT_A_TAIL_CALL();
}

FRAME unwind(struct worker *worker)
{
    void *frames[128];
    REQUIRE(unwind_stack(frames, 128) >= depth);
}

#ifdef LEVEL_ZERO
FRAME create(struct worker *worker)
{
    ze_event_handle_t event;
    CHECK(zeEventCreate(worker->handle, &event_description, &event));
    CHECK(!held && zeEventDestroy(event));
}
#elif defined(VULKAN)
FRAME create(struct worker *worker)
{
    VkFence fence;
    NEW_FENCE(gpu, &fence);
    vkDestroyFence(gpu.device, fence, NULL);
}

/* The command buffer is empty, so that the driver's work hides as little as it can. */
FRAME submit(struct worker *worker)
{
    VkFence fence;
    NEW_FENCE(gpu, &fence);
    CHECK(vkQueueSubmit(gpu.queue, 1,
                        INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1,
                             .pCommandBuffers = (VkCommandBuffer *)&worker->handle),
                        fence));
    CHECK(vkWaitForFences(gpu.device, 1, &fence, VK_TRUE, UINT64_MAX));
    vkDestroyFence(gpu.device, fence, NULL);
}

static VkCommandBuffer empty_commands(void)
{
    VkCommandPool pool;
    VkCommandBuffer commands;
    CHECK(vkCreateCommandPool(gpu.device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO),
                              NULL, &pool));
    CHECK(vkAllocateCommandBuffers(gpu.device,
                                   INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool, .commandBufferCount = 1),
                                   &commands));
    CHECK(
        vkBeginCommandBuffer(commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}
#else
FRAME create(struct worker *worker)
{
    CHECK(clReleaseEvent(NEW_EVENT(gpu)));
}

FRAME retain(struct worker *worker)
{
    CHECK(clRetainMemObject(worker->handle) || clReleaseMemObject(worker->handle));
}

FRAME marker(struct worker *worker)
{
    cl_event event;
    CHECK(clEnqueueMarkerWithWaitList(gpu.queue, 0, NULL, &event) || clReleaseEvent(event));
}

FRAME enqueue(struct worker *worker)
{
    cl_event event;
    CHECK(clEnqueueFillBuffer(gpu.queue, worker->handle, &(int){0}, 4, 0, 4, 0, NULL, &event));
    CHECK(clReleaseEvent(event) || (worker->done % 256 == 0 && clFinish(gpu.queue)));
}
#endif

/* Each digit of path picks one of four call sites, so every path gives another stack. */
FRAME descend(struct worker *worker, long frames, unsigned long path)
{
    if (frames == 1) {
        operation(worker);
        __asm__ volatile("# 4");
    } else if (path % 4 == 0) {
        descend(worker, frames - 1, path / 4);
        __asm__ volatile("# 0");
    } else if (path % 4 == 1) {
        descend(worker, frames - 1, path / 4);
        __asm__ volatile("# 1");
    } else if (path % 4 == 2) {
        descend(worker, frames - 1, path / 4);
        __asm__ volatile("# 2");
    } else {
        descend(worker, frames - 1, path / 4);
        __asm__ volatile("# 3");
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static pthread_barrier_t turn;
static bool is_over;

static void *work(void *data)
{
    struct worker *worker = data;
    for (long path = 0; pthread_barrier_wait(&turn), !is_over; pthread_barrier_wait(&turn)) {
        double start = now();
        for (worker->done = 0;
             held ? worker->done < held : worker->done % BATCH || now() < start + seconds;
             worker->done++, path = path + 1 == stacks ? 0 : path + 1)
            descend(worker, depth - FIXED_FRAMES, (unsigned long)path);
    }
    return NULL;
}

static void take_turn(const struct worker *workers, long count)
{
    long done = 0;
    double start = now();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    double elapsed = now() - start;
    for (long i = 0; i < count; i++)
        done += workers[i].done;
    printf("ns %f operations %ld\n", elapsed * 1e9 / (double)done, done);
    fflush(stdout);
}

static void choose_operation(const char *name)
{
    operation = strcmp(name, "create") == 0   ? create
                : strcmp(name, "unwind") == 0 ? unwind
                                              : nothing;
#ifdef VULKAN
    operation = strcmp(name, "submit") == 0 ? submit : operation;
#elif !defined(LEVEL_ZERO)
    operation = strcmp(name, "retain") == 0    ? retain
                : strcmp(name, "marker") == 0  ? marker
                : strcmp(name, "enqueue") == 0 ? enqueue
                                               : operation;
#endif
    if (operation == unwind)
        REQUIRE(unwind_stack = dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace"));
}

int main(int count, char **arguments)
{
    static struct worker workers[64];
    pthread_t threads[64];
    long thread_count = strtol(arguments[4], NULL, 10);
    choose_operation(arguments[1]);
    depth = strtol(arguments[2], NULL, 10);
    stacks = strtol(arguments[3], NULL, 10);
    seconds = strtod(arguments[5], NULL);
    bool takes_turns = seconds < 0;
    seconds = takes_turns ? -seconds : seconds;
    held = count > 6 ? strtol(arguments[6], NULL, 10) : 0;
    gpu = gpu_open();
    CHECK(pthread_barrier_init(&turn, NULL, (unsigned)thread_count + 1));
    for (long i = 0; i < thread_count; i++) {
#ifdef LEVEL_ZERO
        NEW_POOL(gpu, (ze_event_pool_handle_t *)&workers[i].handle);
#elif defined(VULKAN)
        workers[i].handle = empty_commands();
#else
        workers[i].handle = NEW_BUFFER(gpu, 64);
#endif
        CHECK(pthread_create(&threads[i], NULL, work, &workers[i]));
    }
    for (bool is_first = true; takes_turns ? getchar() != EOF : is_first; is_first = false)
        take_turn(workers, thread_count);
    is_over = true;
    pthread_barrier_wait(&turn);
    for (long i = 0; i < thread_count; i++)
        CHECK(pthread_join(threads[i], NULL));
}
