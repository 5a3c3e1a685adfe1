/* A malloc that refaudit does not know, to be preloaded. It never uses memory twice. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

void *memalign(size_t alignment, size_t size)
{
    static char *next;
    /* The first call comes before there is a second thread. */
    if (!next)
        next = mmap(NULL, 4UL << 30, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    alignment = alignment < 16 ? 16 : alignment;
    uintptr_t room =
        (uintptr_t)__atomic_fetch_add(&next, (ptrdiff_t)(size + 2 * alignment), __ATOMIC_RELAXED);
    size_t *block = (size_t *)((room + 2 * alignment) & ~(alignment - 1));
    block[-1] = size;
    return block;
}

void *malloc(size_t size)
{
    return memalign(1, size);
}

void *calloc(size_t count, size_t size)
{
    return memalign(1, count * size);
}

void *realloc(void *old, size_t size)
{
    size_t old_size = old ? ((size_t *)old)[-1] : 0;
    void *block = memalign(1, size);
    return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = memalign(alignment, size);
    return 0;
}

void free(void *block)
{
}
