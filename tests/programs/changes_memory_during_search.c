/*
 * usage: changes_memory_during_search unmap|trim
 *
 * Loses some events and holds others. While the search for their holders runs, it gives memory back
 * to the kernel, as another thread might. To do that at the same moment in every run, it watches
 * the search's system calls.
 */
#include "opencl_setup.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    EVENTS = 30,
    PAGE = 4096,
    PAGES = 2048,
    /* The search asks the kernel about the pages of such a block, and malloc does not map it. */
    LARGE_BLOCK = 100000,
};

struct shelf {
    struct shelf *next;
    cl_event events[EVENTS];
} * shelves;

char *dangling[PAGES];
char *large_block;
static uintptr_t hidden_blocks[2];

static char *map(size_t size, int protection)
{
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void prepare_mapping(void)
{
    char *pages = map((size_t)PAGES * PAGE, PROT_READ | PROT_WRITE);
    for (size_t i = 0; i < PAGES; i++)
        dangling[i] = pages + i * PAGE;
}

/*
 * Makes the kernel put the search's own tables, which name every handle, where the dangling
 * pointers lead. The kernel uses the highest gap that fits, so the higher gaps are filled first.
 */
static void unmap(void)
{
    while ((uintptr_t)map(PAGE, PROT_NONE) > (uintptr_t)dangling[0])
        continue;
    CHECK(munmap(dangling[0], (size_t)PAGES * PAGE));
    puts("unmap");
}

/* Fills a thread's own heap. The addresses are inverted, so that the search sees lost blocks. */
static void *prepare_heap(void *unused)
{
    for (int i = 0; i < 2; i++)
        hidden_blocks[i] = ~(uintptr_t)malloc(LARGE_BLOCK);
    large_block = malloc(LARGE_BLOCK);
    return NULL;
}

/* The two blocks merge, and the header of the second is wiped with the pages around it. */
static void trim(void)
{
    for (int i = 0; i < 2; i++) {
        free((void *)~hidden_blocks[i]);
        hidden_blocks[i] = 0;
    }
    malloc_trim(0);
    puts("trim");
}

/* The search reads /proc through this function of the C library. */
long syscall(long number, ...)
{
    static long (*real)(long, ...);
    static long maps = -1;
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    real = real ? real : dlsym(RTLD_NEXT, "syscall");
    long result = real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5]);
    long large_blocks_entry = (long)((uintptr_t)large_block / PAGE * sizeof(uint64_t));
    if (number == SYS_openat && dangling[0] && strstr((const char *)arguments[1], "/maps")) {
        maps = result;
    } else if (number == SYS_close && arguments[0] == maps) {
        /* The search has just listed the mappings. */
        maps = -1;
        unmap();
    } else if (number == SYS_pread64 && hidden_blocks[0] && arguments[3] == large_blocks_entry) {
        /* The search has listed the heap's blocks, and looks one of them up in "pagemap". */
        trim();
    }
    return result;
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    shelves = calloc(1, sizeof *shelves);
    /* The true path is longer than one through the dangling pointers would be. */
    shelves->next = calloc(1, sizeof *shelves);
    for (int i = 0; i < EVENTS; i++) {
        shelves->next->events[i] = NEW_EVENT(gpu); // <- held
        NEW_EVENT(gpu);                            // <- lost
    }
    pthread_t thread;
    if (strcmp(arguments[1], "unmap") == 0)
        prepare_mapping();
    else
        CHECK(pthread_create(&thread, NULL, prepare_heap, NULL) || pthread_join(thread, NULL));
}
