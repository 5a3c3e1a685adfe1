#include "scan/search.h"

#include "linker/elf_image.h"
#include "linker/image.h"
#include "scan/heaps/blocks.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* How far to read from a pointer into unbounded memory, whose blocks are not known. */
    UNBOUNDED_REACH = 64 << 10,
    FETCH_AHEAD = 12,
    MOST_POINTERS_KEPT = 1 << 18,
    /* How much more is read to find better paths, once it is known which handles are held. */
    EXTRA_WORDS = 1 << 22,
    WORDS_FOR_A_VISIT = 8,
    WORDS_BETWEEN_CLOCKS = 1 << 16,
    /* A visit with this many words is only a pointer, whose block has yet to be found. */
    UNRESOLVED = UINT32_MAX,
};

enum phase {
    FROM_PROGRAM,
    FROM_DRIVERS, /* only marks the drivers' blocks, so that they are not taken for lost ones */
    IN_LOST_BLOCKS,
};

struct trail trail;

static struct {
    struct sought *table;
    size_t mask;
    struct span values; /* every handle's value lies in this range */
    size_t wanted;
    size_t found;
    GROWING(struct span) drivers;
    struct span all_drivers;
    enum phase phase;
    bool counts_slots;
    size_t unbounded_visit;  /* one more than the index of the last visit to unbounded memory */
    bool knows_what_is_held; /* what has not been found by now is lost */
    size_t most_pointers;
    ptrdiff_t extra_words;
    size_t words_since_clock;
    bool (*must_settle)(void);
    /* Volatile, so that the search can go on from here after a fault. */
    volatile size_t next;
    volatile size_t next_to_close;
    volatile uintptr_t at;
    void **after_fault;
} search;

bool search_begin(size_t most_handles)
{
    size_t slots = 1024;
    while (slots < 3 * most_handles)
        slots *= 2;
    search = (__typeof__(search)){scratch_take(slots * sizeof *search.table), slots - 1,
                                  .values = {UINTPTR_MAX, 0}, .all_drivers = {UINTPTR_MAX, 0}};
    memset(&trail, 0, sizeof trail);
    return search.table;
}

static void mark_area(uintptr_t address)
{
    bit_set(trail.areas, (address >> AREA_SHIFT) % AREAS);
}

static void widen(struct span *span, struct span part)
{
    span->start = part.start < span->start ? part.start : span->start;
    span->end = part.end > span->end ? part.end : span->end;
}

/* Handles of two APIs may have the same address, so the table can have several entries for one. */
struct sought *search_add_handle(uintptr_t address, uint8_t api, bool is_wanted, bool is_opaque)
{
    size_t slot = mix(address) & search.mask;
    while (search.table[slot].address)
        slot = (slot + 1) & search.mask;
    search.table[slot] = (struct sought){address, &search.table[slot], .api = api,
                                         .is_wanted = is_wanted, .is_opaque = is_opaque};
    search.wanted += is_wanted;
    mark_area(address);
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

static uint32_t words_in(struct span span)
{
    size_t words = (span.end - span.start) / sizeof span.start;
    return words < UNRESOLVED ? (uint32_t)words : UNRESOLVED - 1;
}

void search_add_root(struct span span, struct origin origin)
{
    span = (struct span){(span.start + 7) & ~(uintptr_t)7, span.end & ~(uintptr_t)7};
    if (span.start < span.end)
        PUSH(trail.visits, (struct visit){span.start, words_in(span), NO_VISIT, origin});
}

/* Iterates over the entries that have this value. Pass NULL to get the first. */
static inline struct sought *next_with_value(uintptr_t value, const struct sought *previous)
{
    if (!span_holds(search.values, value))
        return NULL;
    size_t slot = previous ? (size_t)(previous - search.table) + 1 : mix(value);
    while (search.table[slot &= search.mask].address && search.table[slot].address != value)
        slot++;
    return search.table[slot].address ? &search.table[slot] : NULL;
}

struct sought *search_sample_at(uintptr_t value)
{
    struct sought *sample = NULL;
    /*
     * The first block of PyTorch's pool has the same address as the segment that it was cut from.
     * Prefer the block, since that is what scripts hold.
     */
    for (struct sought *entry = NULL; (entry = next_with_value(value, entry));)
        if (entry->whole->is_sample && (!sample || entry->api == API_torch))
            sample = entry->whole;
    return sample;
}

bool search_is_opaque(uintptr_t value)
{
    for (struct sought *entry = NULL; (entry = next_with_value(value, entry));)
        if (entry->is_opaque)
            return true;
    return false;
}

static struct sighting sighting_of(uintptr_t value)
{
    uintptr_t start = trail.visits.items[search.next].start;
    return (struct sighting){value, (uint32_t)search.next,
                             (uint32_t)((search.at - start) / sizeof value)};
}

static void note_slot(struct sought *sought, struct origin origin)
{
    if (sought->is_sample && (sought->slots < MOST_SLOTS_KEPT || trail.keeps_every_slot))
        PUSH(trail.slots, sighting_of(sought->address));
    sought->slots += sought->slots < UINT32_MAX;
    if (search.phase == FROM_PROGRAM && search.unbounded_visit != search.next + 1)
        sought->is_in_known_block = true;
    if (search.phase == FROM_PROGRAM && !sought->found_from.kind) {
        sought->found_from = origin;
        search.found++;
    }
}

/* Returns whether the value is a handle, in which case the search must not follow it. */
static inline bool note_if_handle(uintptr_t value, struct origin origin)
{
    bool is_handle = false;
    for (struct sought *entry = NULL; (entry = next_with_value(value, entry));) {
        struct sought *sought = entry->whole;
        /* Objects declared through refaudit.h are plain memory, which may hold other handles. */
        is_handle |= sought->api != API_user;
        if (sought->is_wanted && sought->api != origin.inside && search.phase != FROM_DRIVERS)
            note_slot(sought, origin);
    }
    return is_handle;
}

/* Whether a driver's dispatch table could hold this value. It may hold the recorder's stubs. */
static bool could_fill_slot(uintptr_t value)
{
    return search_is_in_driver(value) || elf_is_own_code(value);
}

/*
 * Devices and platforms are not in the ledger. But like any object of a driver, they start with the
 * address of the driver's dispatch table.
 */
static bool is_driver_object(uintptr_t address)
{
    uintptr_t table = address % sizeof address ? 0 : word_at(address);
    if (table % sizeof table || !search_is_in_driver(table) || !could_fill_slot(word_at(table)))
        return false;
    /*
     * A structure of the program's may start with a platform handle, which points into the driver
     * too. But a platform's first word leads to a table, whereas a table's leads to code.
     */
    return !could_fill_slot(word_at(word_at(table) & ~(uintptr_t)7));
}

static bool mark_once(struct region *region, uintptr_t address, unsigned mark, struct origin origin)
{
    if (origin.inside == NO_API)
        return region_mark(region, address, mark);
    return !region_is_marked(region, address, mark) &&
           region_mark(region, address, mark + MARKS_PER_SEARCH * (origin.inside + 1U));
}

static inline bool add_pointer(uintptr_t address, uint32_t parent, struct origin origin)
{
    struct region *region = region_at(address);
    if (!region || span_holds(region->stack, address))
        return false;
    if (search.phase != IN_LOST_BLOCKS && mark_once(region, address, MARK_POINTER, origin))
        PUSH(trail.visits, (struct visit){address, UNRESOLVED, parent, origin});
    return true;
}

void search_add_block(uintptr_t address, struct origin origin)
{
    add_pointer(address, NO_VISIT, origin);
}

/*
 * Returns the pages to read from a pointer into unbounded memory, and marks them so that each is
 * read only once.
 */
static struct span unbounded_reach(struct region *region, uintptr_t address, struct origin origin)
{
    uintptr_t start = address & ~(uintptr_t)(SCAN_PAGE - 1), end = start;
    while (end < start + UNBOUNDED_REACH && end < region->span.end &&
           !span_holds(region->stack, end) &&
           mark_once(region, end + SCAN_PAGE - sizeof end, MARK_BLOCK, origin))
        end += SCAN_PAGE;
    search.unbounded_visit = search.next + 1;
    return (struct span){start, end};
}

/* Returns the memory that a pointer leads to, or an empty span if it is not to be read. */
static struct span resolve(uintptr_t address, struct origin origin)
{
    struct region *region = region_at(address);
    struct span block;
    enum block_answer answer = blocks_find(region, address, &block);
    bool is_ours_to_read = search.phase == FROM_DRIVERS;
    /*
     * Under a virtual machine, memory from no known allocator is not read. It includes the
     * garbage-collected heap, whose dead objects look like live ones.
     */
    if (answer == BLOCK_UNKNOWN && !is_ours_to_read && !image_of_machine() &&
        !is_driver_object(address))
        return unbounded_reach(region, address, origin);
    if (answer == BLOCK_IN_USE && mark_once(region, block.start, MARK_BLOCK, origin) &&
        (is_ours_to_read || (!is_driver_object(block.start) &&
                             (address == block.start || !is_driver_object(address)))))
        return block;
    return (struct span){address, address};
}

static inline void follow(uintptr_t value, struct origin origin)
{
    if (!note_if_handle(value, origin) && add_pointer(value, (uint32_t)search.next, origin) &&
        trail.pointers.count < search.most_pointers)
        PUSH(trail.pointers, sighting_of(value));
}

static void read_part(struct span part, struct origin origin)
{
    bool is_module = origin.kind == HOLDER_GLOBAL && !origin.value;
    for (uintptr_t at = part.start; at < part.end; at += sizeof at) {
        search.at = at;
        uintptr_t value = word_at(at);
        if (!search_may_follow(value) || scratch_holds(at))
            continue;
        if (is_module)
            origin.value = at & FRAME_VALUE_MASK;
        follow(value, origin);
    }
}

static bool is_all_found(void)
{
    return search.found == search.wanted;
}

static bool is_worth_going_on(void)
{
    return search.extra_words > 0 || !search.knows_what_is_held;
}

static void note_progress(size_t words)
{
    search.knows_what_is_held |= is_all_found() && !search.counts_slots;
    if (search.knows_what_is_held)
        search.extra_words -= (ptrdiff_t)words;
    search.words_since_clock += words;
    if (search.words_since_clock < WORDS_BETWEEN_CLOCKS)
        return;
    search.words_since_clock = 0;
    if (search.must_settle()) {
        search.knows_what_is_held = true;
        search.extra_words = 0;
    }
}

static void read_span(struct visit visit)
{
    size_t found_before = search.found;
    struct span span = visit_span(&visit), rest = {search.at, span.end};
    while (rest.start < rest.end && is_worth_going_on()) {
        struct span part = regions_written_part(rest);
        read_part(part, visit.origin);
        rest.start = part.end;
        note_progress(words_in(part));
    }
    /* An array of handles may be longer than UNBOUNDED_REACH, so read on if this part had some. */
    if (search.found > found_before && span.end - span.start == UNBOUNDED_REACH)
        add_pointer(span.end, (uint32_t)search.next, visit.origin);
}

/* A pointer's block is looked up here, not when it is queued, so that it can be prefetched. */
static void read_queue(void)
{
    while (search.next < trail.visits.count && is_worth_going_on()) {
        struct visit *visit = &trail.visits.items[search.next];
        if (search.next + FETCH_AHEAD < trail.visits.count) {
            __builtin_prefetch((const char *)visit[FETCH_AHEAD].start - 16);
            __builtin_prefetch((const char *)visit[FETCH_AHEAD].start + 48);
        }
        uintptr_t integer = 0;
        if (visit->words == UNRESOLVED) {
            /* Set this first, so that a fault in the lookup leaves an empty visit. */
            visit->words = 0;
            struct span block = resolve(visit->start, visit->origin);
            visit->start = block.start;
            visit->words = words_in(block);
            integer = blocks_python_integer(block);
        }
        struct visit current = *visit;
        search.at = search.at ? search.at : current.start;
        if (integer)
            follow(integer, current.origin);
        read_span(current);
        note_progress(WORDS_FOR_A_VISIT);
        search.at = 0;
        search.next++;
    }
}

/* Calls visit with the block of each handle that is a driver's object. */
static void each_opaque_block(void (*visit)(struct region *, struct span))
{
    while (search.next_to_close <= search.mask) {
        const struct sought *sought = &search.table[search.next_to_close++];
        struct region *region = sought->is_opaque ? region_at(sought->address) : NULL;
        struct span block;
        if (region && blocks_find(region, sought->address, &block) == BLOCK_IN_USE)
            visit(region, block);
    }
}

/* Marks a driver's object as read, so that a pointer into its middle cannot lead through it. */
static void skip_block(struct region *region, struct span block)
{
    region_mark(region, block.start, MARK_BLOCK);
}

static void add_as_root(struct region *region, struct span block)
{
    (void)region;
    search_add_root(block, (struct origin){0, HOLDER_NONE, NO_API});
}

static void on_fault(int number)
{
    (void)number;
    __builtin_longjmp(search.after_fault, 1);
}

/*
 * Uses the raw system call, since a sanitizer's sigaction would take the handler for the program's.
 */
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

void search_prepare(void)
{
    catch_faults();
    regions_open_page_map();
    for (struct region *region = NULL; (region = regions_next(region));) {
        uintptr_t first = region->span.start >> AREA_SHIFT, last = region->span.end >> AREA_SHIFT;
        for (uintptr_t area = first; area <= last && area - first < AREAS; area++)
            mark_area(area << AREA_SHIFT);
    }
}

__attribute__((noinline)) bool search_try(void (*work)(void *), void *data)
{
    void *here[5], **volatile outer = search.after_fault;
    volatile bool has_ended = false;
    search.after_fault = here;
    if (!__builtin_setjmp(here)) {
        work(data);
        has_ended = true;
    }
    search.after_fault = outer;
    return has_ended;
}

/* Other threads still run, and may unmap memory. After a fault, go on at the next page. */
static void go_on_after_faults(void (*work)(void *), void *data)
{
    while (!search_try(work, data))
        if (search.at)
            search.at = (search.at | (SCAN_PAGE - 1)) + 1;
}

static void read_from_program(void *add_roots)
{
    blocks_survey();
    each_opaque_block(skip_block);
    do
        read_queue();
    while (is_worth_going_on() && ((bool (*)(void))add_roots)());
}

void search_run(bool (*add_roots)(void), bool counts_slots, bool (*must_settle)(void))
{
    search.must_settle = must_settle;
    search.counts_slots = counts_slots;
    search.most_pointers = MOST_POINTERS_KEPT;
    search.extra_words = search.wanted ? EXTRA_WORDS : 0;
    note_progress(0);
    go_on_after_faults(read_from_program, (void *)add_roots);
    trail.saw_every_slot = search.wanted && is_worth_going_on();
    search.knows_what_is_held = true;
}

static void read_from_drivers(void *unused)
{
    (void)unused;
    each_opaque_block(add_as_root);
    read_queue();
}

static void add_unmarked_blocks(void *data)
{
    struct region *region = data;
    struct span block;
    for (uintptr_t start = 0; (start = glibc_heap_next(region, start));)
        if (!region_is_marked(region, start, MARK_BLOCK) &&
            glibc_heap_block(region, start, &block) == BLOCK_IN_USE &&
            trail.visits.count - search.next < MOST_POINTERS_KEPT)
            add_as_root(region, block);
}

void search_lost_blocks(void (*add_driver_roots)(void))
{
    if (!trail.saw_every_slot)
        return;
    search.phase = FROM_DRIVERS;
    search.most_pointers = search.next_to_close = 0;
    add_driver_roots();
    go_on_after_faults(read_from_drivers, NULL);
    if (!is_worth_going_on())
        return;
    search.phase = IN_LOST_BLOCKS;
    search.most_pointers = trail.pointers.count + MOST_POINTERS_KEPT;
    for (struct region *region = NULL; (region = regions_next(region));)
        search_try(add_unmarked_blocks, region);
    go_on_after_faults(read_from_drivers, NULL);
}
