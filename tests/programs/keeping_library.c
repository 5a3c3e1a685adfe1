/*
 * Someone else's library, to be built without debug information. From each of 40 stacks it makes a
 * few handles, and keeps or loses them in a way that the seed picks and that it prints.
 */
#include "opencl_setup.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, no_icf)) static

struct node {
    struct node *next;
    void *handle;
};

static struct gpu gpu;
static cl_program program;
static unsigned seed;
void *library_globals[1024], *library_blocks[1024];
static size_t global_count, block_count;
static struct node *list;
static __thread void *thread_locals[256];
static size_t local_count;

static void **filled_block(void *handle, size_t size, void **block)
{
    memset(block, 0, size);
    block[(size_t)rand_r(&seed) % (size / sizeof *block)] = handle;
    return block;
}

static size_t any_size(void)
{
    return 32 + 8 * (size_t)(rand_r(&seed) % (4 << rand_r(&seed) % 8));
}

static void in_global(void *handle)
{
    library_globals[global_count++] = handle;
}

static void in_block(void *handle)
{
    size_t size = any_size();
    library_blocks[block_count++] = filled_block(handle, size, malloc(size));
}

static void in_large_block(void *handle)
{
    library_blocks[block_count++] = filled_block(handle, 1 << 20, malloc(1 << 20));
}

static void in_aligned_block(void *handle)
{
    library_blocks[block_count++] = filled_block(handle, 256, aligned_alloc(256, 256));
}

static void behind_inner_pointer(void *handle)
{
    library_blocks[block_count++] = filled_block(handle, 64, malloc(64)) + 4;
}

static void down_a_list(void *handle)
{
    for (int i = 0; i < 50; i++) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){list, i ? NULL : handle};
        list = node;
    }
}

static void in_own_mapping(void *handle)
{
    void *pool = mmap(NULL, 16384, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    library_blocks[block_count++] = filled_block(handle, 16384, pool);
}

static void in_thread_local(void *handle)
{
    thread_locals[local_count++] = handle;
}

static sem_t is_taken;
static void *volatile in_transit;

static void *hold_on_stack(void *style)
{
    void *volatile held = in_transit;
    if (style == in_block)
        held = filled_block(held, 48, malloc(48));
    if (style == in_thread_local)
        thread_locals[0] = held, held = NULL;
    in_transit = NULL;
    CHECK(sem_post(&is_taken));
    for (;;)
        pause();
}

static void on_other_thread(void *handle)
{
    void *styles[] = {in_global, in_block, in_thread_local};
    pthread_t thread;
    in_transit = handle;
    CHECK(pthread_create(&thread, NULL, hold_on_stack, styles[rand_r(&seed) % 3]));
    CHECK(sem_wait(&is_taken));
}

static void nowhere(void *handle)
{
}

/* They are freed at the end, or the next malloc would bring the stale copy back to life. */
static void *to_free[1024];
static size_t free_count;

static void in_freed_block(void *handle)
{
    size_t size = any_size();
    to_free[free_count++] = filled_block(handle, size, malloc(size));
}

static void behind_dangling_pointer(void *handle)
{
    in_freed_block(handle);
    library_blocks[block_count++] = to_free[free_count - 1];
}

FRAME void in_dead_stack(void *handle)
{
    void *volatile copies[64];
    for (size_t i = 0; i < 64; i++)
        copies[i] = handle;
}

/* PoCL's program lists its kernels. */
static void in_drivers_list(void *handle)
{
}

#define STYLE(is_kept, name) \
    {                        \
        is_kept, #name, name \
    }
static const struct style {
    bool is_kept;
    const char *name;
    void (*put)(void *handle);
} styles[] = {STYLE(1, in_global),
              STYLE(1, in_block),
              STYLE(1, in_large_block),
              STYLE(1, in_aligned_block),
              STYLE(1, behind_inner_pointer),
              STYLE(1, down_a_list),
              STYLE(1, in_own_mapping),
              STYLE(1, in_thread_local),
              STYLE(1, on_other_thread),
              STYLE(0, nowhere),
              STYLE(0, in_freed_block),
              STYLE(0, behind_dangling_pointer),
              STYLE(0, in_dead_stack),
              STYLE(0, in_drivers_list)};

FRAME void make_some(int number)
{
    const struct style *style = &styles[(size_t)rand_r(&seed) % (sizeof styles / sizeof *styles)];
    printf("site_%d %s %s\n", number, style->is_kept ? "kept" : "leak", style->name);
    for (volatile int count = 1 + rand_r(&seed) % 4; count > 0; count--)
        style->put(style->put == in_drivers_list ? (void *)clCreateKernel(program, "clear", NULL)
                                                 : (void *)NEW_EVENT(gpu));
}

#define DEFINE(number)             \
    FRAME void site_##number(void) \
    {                              \
        make_some(number);         \
    }
#define CALL(number) site_##number();
#define FIVE(X, tens, a, b, c, d, e) X(tens##a) X(tens##b) X(tens##c) X(tens##d) X(tens##e)
#define TEN(X, tens) FIVE(X, tens, 0, 1, 2, 3, 4) FIVE(X, tens, 5, 6, 7, 8, 9)
#define SITES(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4)
SITES(DEFINE)

static void open_once(void)
{
    if (!gpu.context)
        gpu = gpu_open();
}

void library_generate(long first_seed)
{
    seed = (unsigned)first_seed;
    open_once();
    program = gpu_build(gpu);
    CHECK(sem_init(&is_taken, 0, 0));
    SITES(CALL)
    while (free_count--) {
        free(to_free[free_count]);
        to_free[free_count] = NULL;
    }
}

/* Like a framework, it drops its cache at exit without a release. */
static void **cache;

static void drop_cache(void)
{
    free(cache);
    cache = NULL;
}

void library_cache(long count)
{
    open_once();
    cache = calloc((size_t)count, sizeof *cache);
    for (volatile long i = 0; i < count; i++)
        cache[i] = NEW_EVENT(gpu);
    CHECK(atexit(drop_cache));
}

/* Each frame's event takes the place of the one before. */
void library_draw(long frames)
{
    open_once();
    for (volatile long i = 0; i < frames; i++) {
        CHECK(REPAIRED && library_globals[0] && clReleaseEvent(library_globals[0]));
        library_globals[0] = NEW_EVENT(gpu);
    }
}
