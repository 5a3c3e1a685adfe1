/*
 * Someone else's library, like keeping_library.c. Each function keeps or loses the given number of
 * events, in memory that is easy to misjudge.
 */
#include "opencl_setup.h"

#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    MOST = 4096,
};

void *volatile roots[MOST];
static struct gpu gpu;

static __attribute__((constructor)) void open_gpu(void)
{
    gpu = gpu_open();
}

static char *page_after(void *address)
{
    return (char *)(((uintptr_t)address + PAGE) & ~(uintptr_t)(PAGE - 1));
}

static char *map_pages(void *place, size_t size)
{
    char *pages = mmap(place, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED_NOREPLACE : 0), -1, 0);
    REQUIRE(pages != MAP_FAILED);
    return pages;
}

/* The first word of each block still has the link that it had while it was free. */
void keep_in_recycled_blocks(long count)
{
    for (long i = 0; i < count; i++) {
        struct {
            void *unset;
            double time;
            cl_event event;
        } *volatile block = malloc(sizeof *block);
        free(block);
        roots[i] = block = malloc(sizeof *block);
        block->time = 1.5;
        block->event = NEW_EVENT(gpu);
    }
}

static void keep_in_split_blocks(long count, int (*split)(void *page))
{
    for (long i = 0; i < count; i++) {
        size_t size = i % 2 ? 1 << 20 : 40000;
        cl_event *block = roots[i] = calloc(1, size);
        block[size / sizeof *block - 1] = NEW_EVENT(gpu);
        CHECK(split(page_after(block)));
    }
}

static int lock_page(void *page)
{
    return mlock(page, PAGE);
}

static int advise_page(void *page)
{
    return madvise(page, PAGE, MADV_DONTDUMP);
}

static int seal_page(void *page)
{
    return mprotect(page, PAGE, PROT_READ);
}

void keep_in_locked_blocks(long count)
{
    keep_in_split_blocks(count, lock_page);
}

void keep_in_advised_blocks(long count)
{
    keep_in_split_blocks(count, advise_page);
}

void keep_in_sealed_blocks(long count)
{
    keep_in_split_blocks(count, seal_page);
}

void keep_behind_inner_pointers(long count)
{
    for (long i = 0; i < count; i++) {
        size_t size = 1 << 20;
        cl_event *block = memset(aligned_alloc(64 << i, size), 0, size);
        block[0] = NEW_EVENT(gpu);
        roots[i] = (char *)block + size / 2;
    }
}

/* The header is what glibc 2.43 writes, whose size leaves out the last 16 bytes of the mapping. */
void keep_in_blocks_of_new_glibc(long count)
{
    for (long i = 0; i < count; i++) {
        size_t size = 1 << 20, is_mapped = 2;
        uintptr_t *words = (uintptr_t *)map_pages(NULL, size);
        words[1] = (size - 16) | is_mapped;
        words[size / sizeof *words - 2] = (uintptr_t)NEW_EVENT(gpu);
        roots[i] = words + 2;
    }
}

/* No allocator has a table for an address so far from the rest. */
void keep_in_distant_mapping(long count)
{
    cl_event *events = roots[0] = map_pages((void *)(UINT64_C(1) << 38), PAGE);
    for (long i = 0; i < count; i++)
        events[i] = NEW_EVENT(gpu);
}

static int find_hole(struct dl_phdr_info *program, size_t size, void *hole)
{
    const ElfW(Phdr) *first = program->dlpi_phdr;
    while (first->p_type != PT_LOAD)
        first++;
    *(void **)hole = page_after((void *)(program->dlpi_addr + first->p_vaddr + first->p_memsz));
    return 1;
}

/* The program must be linked with a large page size, which leaves room after its first segment. */
void keep_between_segments(long count)
{
    void *hole;
    dl_iterate_phdr(find_hole, &hole);
    cl_event *events = roots[0] = map_pages(hole, PAGE);
    for (long i = 0; i < count; i++)
        events[i] = NEW_EVENT(gpu);
}

static long block_count;
static sem_t are_freed;

static void *free_blocks(void *should_stay)
{
    for (long i = 0; i < block_count; i++)
        free(roots[i]);
    CHECK(sem_post(&are_freed));
    while (should_stay)
        pause();
    return NULL;
}

static void fill_blocks(long count)
{
    block_count = count;
    for (long i = 0; i < count; i++) {
        cl_event *block = roots[i] = calloc(1, 48);
        block[4] = NEW_EVENT(gpu);
    }
    CHECK(sem_init(&are_freed, 0, 0));
}

/* Thousands overflow the thread's cache into the allocator's other lists. */
void lose_in_freed_blocks(long count)
{
    fill_blocks(count);
    free_blocks(NULL);
}

void lose_in_cache_of_other_thread(long count)
{
    pthread_t thread;
    fill_blocks(count);
    CHECK(pthread_create(&thread, NULL, free_blocks, &are_freed) || sem_wait(&are_freed));
}

/* The recorder lists mappings in memory of its own, and a stray pointer may lead there. */
void lose_mappings_among_stray_pointers(long count)
{
    cl_mem buffer = clCreateBuffer(gpu.context, CL_MEM_READ_WRITE, PAGE, NULL, NULL);
    for (volatile long i = 0; i < count; i++)
        REQUIRE(clEnqueueMapBuffer(gpu.queue, buffer, CL_TRUE, CL_MAP_READ, 64 * (size_t)(i + 1), 8,
                                   0, NULL, NULL, NULL));
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    for (size_t used = 0; fgets(line, sizeof line, maps);) {
        uintptr_t start, end;
        /* The driver's lists are in heaps, which are aligned, and in stacks, which are large. */
        if (sscanf(line, "%lx-%lx", &start, &end) != 2 || !strstr(line, " rw-p ") ||
            strpbrk(line, "/[") || !(start % (64 << 20)) || end - start > 6 << 20)
            continue;
        for (; start < end && used < MOST; start += 2 * PAGE)
            roots[used++] = (void *)start;
    }
    fclose(maps);
}
