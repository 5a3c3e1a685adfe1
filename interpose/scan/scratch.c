#include "scan/scratch.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_PIECES = 32768,
    FIRST_CAPACITY = 256,
    LEAST_FOR_HUGE_PAGES = 4 << 20,
};

PER_PROCESS struct span scratch_last_gap;

static PER_PROCESS struct {
    /*
     * Every mapping, this list's own included. The highest comes first, since the kernel usually
     * puts a new mapping below the earlier ones. Volatile, since the helper that changes the list
     * can be killed at any instruction.
     */
    volatile struct span *pieces;
    volatile size_t count;
    volatile unsigned unfinished_changes;
    bool ran_out;
} scratch;

static const size_t LIST_SIZE = MOST_PIECES * sizeof *scratch.pieces;

static void *map(size_t size)
{
    long memory = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == -1 ? NULL : (void *)memory;
}

/* How many pieces start above the address. That is also the index of the piece that may hold it. */
static size_t count_above(uintptr_t address)
{
    size_t low = 0, high = scratch.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (scratch.pieces[middle].start > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_piece(uintptr_t start, size_t size)
{
    size_t index = count_above(start);
    scratch.unfinished_changes++;
    for (size_t i = scratch.count++; i > index; i--)
        scratch.pieces[i] = scratch.pieces[i - 1];
    scratch.pieces[index] = (struct span){start, start + size};
    scratch.unfinished_changes--;
    scratch_last_gap = (struct span){0};
}

/* Returns the piece's size. */
static size_t remove_piece(uintptr_t start)
{
    size_t index = count_above(start), size = scratch.pieces[index].end - start;
    scratch.unfinished_changes++;
    for (scratch.count--; index < scratch.count; index++)
        scratch.pieces[index] = scratch.pieces[index + 1];
    scratch.unfinished_changes--;
    return size;
}

void *scratch_take(size_t size)
{
    if (!scratch.pieces && (scratch.pieces = map(LIST_SIZE)))
        add_piece((uintptr_t)scratch.pieces, LIST_SIZE);
    void *memory = scratch.pieces && scratch.count < MOST_PIECES ? map(size) : NULL;
    if (memory)
        add_piece((uintptr_t)memory, size);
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
    /*
     * The piece is off the list while it moves. If the helper were killed then, the list would
     * otherwise keep the old address, where the program may soon map memory of its own.
     */
    size_t size = remove_piece((uintptr_t)*start);
    long moved = syscall(SYS_mremap, *start, size, 2 * size, MREMAP_MAYMOVE);
    if (moved == -1) {
        add_piece((uintptr_t)*start, size);
        scratch.ran_out = true;
        return false;
    }
    size *= 2;
    add_piece((uintptr_t)moved, size);
    *start = (void *)moved;
    *capacity *= 2;
    /* Otherwise a long list costs more in page faults than in the work that fills it. */
    if (size >= LEAST_FOR_HUGE_PAGES)
        syscall(SYS_madvise, moved, size, MADV_HUGEPAGE);
    return true;
}

bool scratch_look_up(uintptr_t address)
{
    size_t index = count_above(address);
    struct span gap = {index < scratch.count ? scratch.pieces[index].end : 0,
                       index ? scratch.pieces[index - 1].start : UINTPTR_MAX};
    if (address < gap.start)
        return true;
    scratch_last_gap = gap;
    return false;
}

bool scratch_ran_out(void)
{
    return scratch.ran_out;
}

void scratch_release(void)
{
    /* A list that was left half changed cannot be trusted, so its memory stays mapped. */
    if (scratch.pieces && !scratch.unfinished_changes) {
        remove_piece((uintptr_t)scratch.pieces);
        for (size_t i = 0; i < scratch.count; i++)
            syscall(SYS_munmap, scratch.pieces[i].start,
                    scratch.pieces[i].end - scratch.pieces[i].start);
        syscall(SYS_munmap, scratch.pieces, LIST_SIZE);
    }
    scratch = (__typeof__(scratch)){0};
}
