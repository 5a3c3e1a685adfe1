#include "scan/scratch.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_PIECES = 32768,
    FIRST_CAPACITY = 256,
    LEAST_FOR_HUGE_PAGES = 4 << 20,
};

static PER_PROCESS struct {
    struct piece {
        void *start;
        size_t size;
    } * pieces;
    size_t count;
    bool ran_out;
} scratch;

static void *map(size_t size)
{
    long memory = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == -1 ? NULL : (void *)memory;
}

void *scratch_take(size_t size)
{
    if (!scratch.pieces)
        scratch.pieces = map(MOST_PIECES * sizeof *scratch.pieces);
    void *memory = scratch.pieces && scratch.count < MOST_PIECES ? map(size) : NULL;
    if (memory)
        scratch.pieces[scratch.count++] = (struct piece){memory, size};
    scratch.ran_out |= !memory;
    return memory;
}

bool scratch_grow(void *items, size_t *capacity, size_t item_size)
{
    void **start = items;
    if (!*capacity) {
        *start = scratch_take(FIRST_CAPACITY * item_size);
        *capacity = *start ? FIRST_CAPACITY : 0;
        return *start;
    }
    struct piece *piece = scratch.pieces;
    while (piece->start != *start)
        piece++;
    long moved = syscall(SYS_mremap, piece->start, piece->size, 2 * piece->size, MREMAP_MAYMOVE);
    scratch.ran_out |= moved == -1;
    if (moved == -1)
        return false;
    *piece = (struct piece){*start = (void *)moved, 2 * piece->size};
    *capacity *= 2;
    /* Otherwise a long list costs more in page faults than in the work that fills it. */
    if (piece->size >= LEAST_FOR_HUGE_PAGES)
        syscall(SYS_madvise, piece->start, piece->size, MADV_HUGEPAGE);
    return true;
}

bool scratch_ran_out(void)
{
    return scratch.ran_out;
}

void scratch_release(void)
{
    while (scratch.count--)
        syscall(SYS_munmap, scratch.pieces[scratch.count].start,
                scratch.pieces[scratch.count].size);
    if (scratch.pieces)
        syscall(SYS_munmap, scratch.pieces, MOST_PIECES * sizeof *scratch.pieces);
    scratch.pieces = NULL;
    scratch.count = scratch.ran_out = 0;
}
