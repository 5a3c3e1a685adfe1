#include "scan/regions.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    HINTS = 4096,
    HINT_SHIFT = 18,
    PAGES_AT_ONCE = 512,
    /*
     * The marks are allocated for this much of a region at a time, since a process that has been
     * refused memory has little left.
     */
    MARKED_PART = 2 << 20,
    /* Asking the kernel which pages were written costs about as much as reading this many bytes. */
    LEAST_WORTH_ASKING = 64 << 10,
};

static GROWING(struct region) regions;
static GROWING(uintptr_t) joins; /* addresses where two mappings of one region meet */
static struct span first_stack;
static long page_map;
static size_t page_size;

static struct hint {
    uintptr_t granule;
    size_t first; /* the first region that ends beyond the granule's start */
} * hints;

static bool is_continued_at(const struct region *region, uintptr_t address, bool is_brk_heap)
{
    return region->span.end == address && region->is_brk_heap == is_brk_heap && !region->stack.end;
}

/* Parses a line of /proc/PID/maps: "start-end rw-p offset device inode [name]". */
static void add_line(const char *line)
{
    char *rest;
    struct span span = {strtoul(line, &rest, 16), 0};
    span.end = strtoul(rest + 1, &rest, 16);
    const char *name = strpbrk(rest, "/[");
    bool is_stack = name && strcmp(name, "[stack]") == 0;
    if (is_stack)
        first_stack = span;
    bool is_brk_heap = name && strcmp(name, "[heap]") == 0;
    if (rest[4] != 'p' || (name && *name != '['))
        return;
    /*
     * mlock, madvise and mprotect cut a mapping in pieces, even in the middle of a block, so
     * mappings that touch are joined. An unreadable page ends a region, except in "[heap]", whose
     * chain of blocks goes on after that page.
     */
    size_t count = regions.count;
    bool is_writable = strncmp(rest, " rw", 3) == 0;
    bool can_go_on = is_writable || is_brk_heap || (!name && strncmp(rest, " r--", 4) == 0);
    if (count && can_go_on && !is_stack &&
        is_continued_at(&regions.items[count - 1], span.start, is_brk_heap)) {
        regions.items[count - 1].span.end = span.end;
        PUSH(joins, span.start);
    } else if (is_writable) {
        PUSH(regions,
             (struct region){span, is_brk_heap, .stack = is_stack ? span : (struct span){0}});
    }
}

bool regions_read(void)
{
    static char line[128], block[SCAN_PAGE];
    regions.count = regions.capacity = joins.count = joins.capacity = 0;
    page_size = (size_t)getpagesize();
    page_map = -1;
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    for (long got; file >= 0 && (got = syscall(SYS_read, file, block, sizeof block)) > 0;) {
        for (long i = 0; i < got; i++) {
            line[length] = (char)(block[i] == '\n' ? '\0' : block[i]);
            if (block[i] == '\n')
                add_line(line);
            length = block[i] == '\n' ? 0 : length + (length < sizeof line - 1);
        }
    }
    if (file >= 0)
        syscall(SYS_close, file);
    hints = scratch_take(HINTS * sizeof *hints);
    return regions.count && hints;
}

static size_t first_ending_beyond(uintptr_t address)
{
    size_t low = 0, high = regions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions.items[middle].span.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/*
 * Cuts a module's segment out of the regions. Its .bss is an anonymous mapping too, and may have
 * merged with the next mapping.
 */
void regions_leave_out(struct span segment)
{
    uintptr_t start = segment.start & ~(page_size - 1);
    uintptr_t end = (segment.end + page_size - 1) & ~(page_size - 1);
    for (size_t i = first_ending_beyond(start);
         i < regions.count && regions.items[i].span.start < end; i++) {
        struct span *span = &regions.items[i].span;
        if (span->start >= start)
            span->start = span->end < end ? span->end : end;
        else if (span->end <= end)
            span->end = start;
    }
}

struct region *region_from(uintptr_t address)
{
    size_t index = first_ending_beyond(address);
    return index < regions.count ? &regions.items[index] : NULL;
}

uintptr_t regions_mapping_start(uintptr_t address)
{
    uintptr_t start = region_from(address)->span.start;
    for (size_t i = 0; i < joins.count && joins.items[i] <= address; i++)
        start = joins.items[i] > start ? joins.items[i] : start;
    return start;
}

struct span regions_first_stack(void)
{
    return first_stack;
}

struct region *region_at(uintptr_t address)
{
    if (address < regions.items[0].span.start ||
        address >= regions.items[regions.count - 1].span.end)
        return NULL;
    uintptr_t granule = (address >> HINT_SHIFT) + 1;
    struct hint *hint = &hints[granule % HINTS];
    if (hint->granule != granule)
        *hint = (struct hint){granule, first_ending_beyond((granule - 1) << HINT_SHIFT)};
    struct region *region = &regions.items[hint->first];
    while (region->span.end <= address)
        region++;
    return region->span.start <= address ? region : NULL;
}

struct region *regions_next(struct region *region)
{
    region = region ? region + 1 : regions.items;
    return region < regions.items + regions.count ? region : NULL;
}

bool region_is_marked(const struct region *region, uintptr_t address, unsigned mark)
{
    size_t offset = address - region->span.start;
    const uint64_t *bits = region->marks ? region->marks[offset / MARKED_PART][mark] : NULL;
    return bits && bit_is_set(bits, offset % MARKED_PART / sizeof address);
}

bool region_mark(struct region *region, uintptr_t address, unsigned mark)
{
    size_t size = region->span.end - region->span.start, offset = address - region->span.start;
    if (!region->marks &&
        !(region->marks = scratch_take((size / MARKED_PART + 1) * sizeof *region->marks)))
        return false;
    uint64_t **bits = &region->marks[offset / MARKED_PART][mark];
    size_t word = offset % MARKED_PART / sizeof address;
    if (!*bits && !(*bits = scratch_take((size < MARKED_PART ? size : MARKED_PART) / 64 + 8)))
        return false;
    if (bit_is_set(*bits, word))
        return false;
    bit_set(*bits, word);
    return true;
}

void regions_open_page_map(void)
{
    page_map = syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
}

static bool is_written(uint64_t entry)
{
    const uint64_t present = UINT64_C(1) << 63, swapped = present >> 1, from_file = present >> 2;
    return (entry & (present | swapped)) && !(entry & from_file);
}

struct span regions_written_part(struct span span)
{
    static uint64_t entries[PAGES_AT_ONCE];
    while (page_map >= 0 && span.start + LEAST_WORTH_ASKING <= span.end) {
        size_t page = span.start / page_size, wanted = (span.end - 1) / page_size - page + 1;
        long got = syscall(SYS_pread64, page_map, entries,
                           (wanted < PAGES_AT_ONCE ? wanted : PAGES_AT_ONCE) * sizeof *entries,
                           page * sizeof *entries);
        size_t count = got > 0 ? (size_t)got / sizeof *entries : 0, first = 0;
        if (!count)
            break;
        while (first < count && !is_written(entries[first]))
            first++;
        size_t last = first;
        while (last < count && is_written(entries[last]))
            last++;
        uintptr_t start = (page + first) * page_size, end = (page + last) * page_size;
        span.start = !first ? span.start : start < span.end ? start : span.end;
        if (first < count)
            return (struct span){span.start, end < span.end ? end : span.end};
    }
    return span;
}
