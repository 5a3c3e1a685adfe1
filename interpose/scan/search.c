#include "scan/search.h"

#include "linker/elf_image.h"
#include "scan/heaps/blocks.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* How far to read from a pointer into a block whose bounds nobody knows. */
    UNBOUNDED_REACH = 64 << 10,
    FETCH_AHEAD = 12,
};

struct work {
    struct span span; /* with an end of 0, only a pointer, whose block has yet to be found */
    struct origin origin;
};

static struct {
    struct sought *table;
    size_t mask;
    struct span values; /* all handles lie within */
    size_t wanted;
    size_t found;
    GROWING(struct span) drivers;
    struct span all_drivers;
    GROWING(struct work) queue;
    /* Volatile, so that the search can go on from here after a fault. */
    volatile size_t next;
    volatile size_t next_to_close;
    volatile uintptr_t at;
    void *after_fault[5];
} search;

bool search_begin(size_t most_handles)
{
    size_t slots = 1024;
    while (slots < 3 * most_handles)
        slots *= 2;
    search = (__typeof__(search)){scratch_take(slots * sizeof *search.table), slots - 1,
                                  .values = {UINTPTR_MAX, 0}, .all_drivers = {UINTPTR_MAX, 0}};
    return search.table;
}

static void widen(struct span *span, struct span part)
{
    span->start = part.start < span->start ? part.start : span->start;
    span->end = part.end > span->end ? part.end : span->end;
}

/* Two layers may know one address, so equal ones follow each other. */
struct sought *search_add_handle(uintptr_t address, uint8_t api, bool is_wanted, bool is_opaque)
{
    size_t slot = mix(address) & search.mask;
    while (search.table[slot].address)
        slot = (slot + 1) & search.mask;
    search.table[slot] =
        (struct sought){address, &search.table[slot], {0}, api, is_wanted, is_opaque};
    search.wanted += is_wanted;
    widen(&search.values, (struct span){address, address + 1});
    return &search.table[slot];
}

void search_add_part(uintptr_t address, struct sought *whole)
{
    search_add_handle(address, whole->api, false, true)->whole = whole;
}

void search_add_driver(struct span module)
{
    PUSH(search.drivers, module);
    widen(&search.all_drivers, module);
}

bool search_is_in_driver(uintptr_t address)
{
    for (size_t i = 0; span_holds(search.all_drivers, address) && i < search.drivers.count; i++)
        if (span_holds(search.drivers.items[i], address))
            return true;
    return false;
}

void search_add_root(struct span span, struct origin origin)
{
    span = (struct span){(span.start + 7) & ~(uintptr_t)7, span.end & ~(uintptr_t)7};
    if (span.start < span.end)
        PUSH(search.queue, (struct work){span, origin});
}

/* Returns whether the value is a handle, through which no search passes. */
static inline bool note_if_handle(uintptr_t value, struct origin origin)
{
    bool is_handle = false;
    if (!span_holds(search.values, value))
        return false;
    for (size_t slot = mix(value) & search.mask; search.table[slot].address;
         slot = (slot + 1) & search.mask) {
        struct sought *sought = search.table[slot].whole;
        if (search.table[slot].address != value)
            continue;
        /* The program's own objects are plain memory, which may hold other handles. */
        is_handle |= sought->api != API_user;
        if (sought->is_wanted && !sought->found_from.kind && sought->api != origin.inside) {
            sought->found_from = origin;
            search.found++;
        }
    }
    return is_handle;
}

/* A slot of a driver's table may have been given one of our stubs. */
static bool could_fill_slot(uintptr_t value)
{
    return search_is_in_driver(value) || elf_is_own_code(value);
}

/*
 * Devices and platforms are in no ledger, but like any object of a driver's they start with the
 * address of a table of its functions.
 */
static bool is_driver_object(uintptr_t address)
{
    uintptr_t table = address % sizeof address ? 0 : word_at(address);
    if (table % sizeof table || !search_is_in_driver(table) || !could_fill_slot(word_at(table)))
        return false;
    /* The program's own structure may start with a platform, whose first word is such a table. */
    return !could_fill_slot(word_at(word_at(table) & ~(uintptr_t)7));
}

static bool mark_once(struct region *region, uintptr_t address, unsigned mark, struct origin origin)
{
    if (origin.inside == NO_API)
        return region_mark(region, address, mark);
    return !region_is_marked(region, address, mark) &&
           region_mark(region, address, mark + MARKS_PER_SEARCH * (origin.inside + 1U));
}

void search_add_block(uintptr_t address, struct origin origin)
{
    struct region *region = region_at(address);
    if (region && !span_holds(region->stack, address) &&
        mark_once(region, address, MARK_POINTER, origin))
        PUSH(search.queue, (struct work){{address, 0}, origin});
}

/* Each page is read once. */
static struct span unbounded_reach(struct region *region, uintptr_t address, struct origin origin)
{
    uintptr_t start = address & ~(uintptr_t)(SCAN_PAGE - 1), end = start;
    while (end < start + UNBOUNDED_REACH && end < region->span.end &&
           !span_holds(region->stack, end) &&
           mark_once(region, end + SCAN_PAGE - sizeof end, MARK_BLOCK, origin))
        end += SCAN_PAGE;
    return (struct span){start, end};
}

/* What there is to read behind a pointer; never a span that ends at 0. */
static struct span resolve(uintptr_t address, struct origin origin)
{
    struct region *region = region_at(address);
    struct span block;
    enum block_answer answer = blocks_find(region, address, &block);
    if (answer == BLOCK_UNKNOWN && !is_driver_object(address))
        return unbounded_reach(region, address, origin);
    if (answer == BLOCK_IN_USE && mark_once(region, block.start, MARK_BLOCK, origin) &&
        !is_driver_object(block.start) && (address == block.start || !is_driver_object(address)))
        return block;
    return (struct span){address, address};
}

static inline void follow(uintptr_t value, struct origin origin)
{
    if (!note_if_handle(value, origin))
        search_add_block(value, origin);
}

static void read_part(struct span part, struct origin origin)
{
    bool is_module = origin.kind == HOLDER_GLOBAL && !origin.value;
    for (uintptr_t at = part.start; at < part.end; at += sizeof at) {
        search.at = at;
        uintptr_t value = word_at(at);
        if (value - SCAN_PAGE >= FRAME_VALUE_MASK)
            continue;
        if (is_module)
            origin.value = at & FRAME_VALUE_MASK;
        follow(value, origin);
    }
}

static void read_span(struct work work)
{
    size_t found_before = search.found;
    for (struct span rest = {search.at, work.span.end}; rest.start < rest.end;) {
        struct span part = regions_written_part(rest);
        read_part(part, work.origin);
        rest.start = part.end;
    }
    /* An array of handles may be longer than the reach. */
    if (search.found > found_before && work.span.end - work.span.start == UNBOUNDED_REACH)
        search_add_block(work.span.end, work.origin);
}

/* Blocks are looked at only now, when the processor has had time to fetch them. */
static void read_queue(void)
{
    while (search.next < search.queue.count && search.found < search.wanted) {
        struct work *work = &search.queue.items[search.next];
        if (search.next + FETCH_AHEAD < search.queue.count) {
            __builtin_prefetch((const char *)work[FETCH_AHEAD].span.start - 16);
            __builtin_prefetch((const char *)work[FETCH_AHEAD].span.start + 48);
        }
        if (!work->span.end) {
            /* After a fault here, there is nothing to read. */
            work->span.end = work->span.start;
            work->span = resolve(work->span.start, work->origin);
            follow(blocks_python_integer(work->span), work->origin);
        }
        search.at = search.at ? search.at : search.queue.items[search.next].span.start;
        read_span(search.queue.items[search.next]);
        search.at = 0;
        search.next++;
    }
}

/* A pointer into the middle of a driver's object must not lead through it either. */
static void close_handles(void)
{
    while (search.next_to_close <= search.mask) {
        const struct sought *sought = &search.table[search.next_to_close++];
        struct region *region = sought->is_opaque ? region_at(sought->address) : NULL;
        struct span block;
        if (region && blocks_find(region, sought->address, &block) == BLOCK_IN_USE)
            region_mark(region, block.start, MARK_BLOCK);
    }
}

static void on_fault(int number)
{
    (void)number;
    __builtin_longjmp(search.after_fault, 1);
}

/* By the system call, since a sanitizer's sigaction would record it as the program's handler. */
static void catch_faults(void)
{
    const unsigned long has_restorer = 0x04000000;
    const struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(int);
        uint64_t mask;
    } action = {on_fault, SA_NODEFER | has_restorer, on_fault, 0};
    static const int faults[] = {SIGSEGV, SIGBUS};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        uint64_t bit = UINT64_C(1) << (faults[i] - 1);
        syscall(SYS_rt_sigaction, faults[i], &action, NULL, sizeof bit);
        syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, sizeof bit);
    }
}

void search_run(bool (*add_roots)(void))
{
    catch_faults();
    regions_open_page_map();
    /* Other threads still run, and may unmap what was there a moment ago. */
    if (__builtin_setjmp(search.after_fault) && search.at)
        search.at = (search.at | (SCAN_PAGE - 1)) + 1;
    blocks_survey();
    close_handles();
    do
        read_queue();
    while (search.found < search.wanted && add_roots());
}
