#include "handles/amounts/gauge.h"

#include "base/settings.h"
#include "handles/amounts/bytes.h"
#include "handles/amounts/due.h"
#include "ledger/catalog.h"

enum {
    THREADS_IN_A_CROWD = 4,
    CROWDED = UINT8_MAX,
};

static PER_PROCESS struct {
    uint8_t lock;
    ledger_ref totals[TYPE_COUNT];
    ledger_ref sites, types, threads; /* the heads of three lists, newest first */
} gauges;

/* The fields that a call seldom needs are kept out of the cell's first cache line. */
struct linked_cell {
    struct ledger_cell cell;
    ledger_ref next;
    uint32_t thread;
    char padding[56];
};

static ledger_ref next_cell(ledger_ref cell)
{
    return ((const struct linked_cell *)ledger_at(cell))->next;
}

static struct ledger_long_gauge *whole(struct ledger_gauge *gauge)
{
    return (struct ledger_long_gauge *)gauge;
}

static ledger_ref find_gauge(const ledger_ref *list, unsigned type)
{
    ledger_ref ref = LOAD(*list);
    while (ref && ((struct ledger_gauge *)ledger_at(ref))->head.tag != type)
        ref = ((struct ledger_gauge *)ledger_at(ref))->next;
    return ref;
}

static ledger_ref new_gauge(ledger_ref *list, const struct ledger_stack *stack, unsigned type)
{
    bool is_sized = api_types[type].flags & TYPE_IS_SIZED;
    const struct ledger_gauge *total = stack ? ledger_at(gauges.totals[type]) : NULL;
    ledger_ref bytes = is_sized ? bytes_add_record(type, stack, total ? total->bytes : 0) : 0;
    ledger_ref ref =
        bytes || !is_sized ? ledger_allocate(NULL, sizeof(struct ledger_long_gauge)) : 0;
    if (!ref)
        return 0;
    struct ledger_gauge *gauge = ledger_at(ref);
    ledger_ref *alike = stack ? &gauges.sites : &gauges.types;
    gauge->stack = stack ? stack->self : 0;
    gauge->next = *list;
    gauge->stride = 1;
    gauge->bytes = bytes;
    whole(gauge)->next_alike = *alike;
    ledger_publish(&gauge->head, LEDGER_GAUGE, type);
    STORE(*alike, ref);
    STORE(*list, ref);
    return ref;
}

static COLD ledger_ref add_gauge(ledger_ref *list, const struct ledger_stack *stack, unsigned type)
{
    if (!catalog_type(type))
        return 0;
    lock_take(&gauges.lock);
    bool has_total = gauges.totals[type] || new_gauge(&gauges.totals[type], NULL, type);
    ledger_ref ref = find_gauge(list, type);
    if (!ref && has_total)
        ref = new_gauge(list, stack, type);
    lock_drop(&gauges.lock);
    return ref;
}

static ledger_ref gauge_of(struct ledger_stack *stack, unsigned type)
{
    ledger_ref *list = stack ? &stack->gauges : &gauges.totals[type];
    ledger_ref ref = find_gauge(list, type);
    return ref ? ref : add_gauge(list, stack, type);
}

static ledger_ref own_cell(struct handle_cache *cache, ledger_ref gauge_ref)
{
    struct ledger_gauge *gauge = ledger_at(gauge_ref);
    ledger_ref ref = LOAD(gauge->cells);
    while (ref && ((struct linked_cell *)ledger_at(ref))->thread != cache->thread)
        ref = next_cell(ref);
    if (ref || !(ref = ledger_allocate(&cache->cursor, sizeof(struct linked_cell))))
        return ref;
    struct linked_cell *linked = ledger_at(ref);
    linked->cell.gauge = gauge_ref;
    linked->cell.until_sample = 1;
    linked->thread = cache->thread;
    record_lock(&gauge->lock);
    linked->next = gauge->cells;
    ledger_publish(&linked->cell.head, LEDGER_CELL, gauge->head.tag);
    STORE(gauge->cells, ref);
    record_unlock(&gauge->lock);
    return ref;
}

static NOINLINE struct ledger_cell *find_total(struct handle_cache *cache, unsigned type)
{
    ledger_ref gauge = gauge_of(NULL, type), cell = gauge ? own_cell(cache, gauge) : 0;
    return cache->totals[type] = cell ? ledger_at(cell) : NULL;
}

struct ledger_cell *gauge_type_cell(struct handle_cache *cache, unsigned type)
{
    return LIKELY(cache->totals[type]) ? cache->totals[type] : find_total(cache, type);
}

static NOINLINE struct ledger_cell *find_cell(struct handle_cache *cache, ledger_ref gauge_ref)
{
    const struct ledger_gauge *gauge = ledger_at(gauge_ref);
    ledger_ref cell = gauge_type_cell(cache, gauge->head.tag) ? own_cell(cache, gauge_ref) : 0;
    return cell ? ledger_at(cell) : NULL;
}

struct ledger_cell *gauge_cell_of(struct handle_cache *cache, ledger_ref gauge)
{
    struct cached_cell *cached = &cache->cells[gauge / 2 % CELL_CACHE_SIZE];
    if (UNLIKELY(cached->gauge != gauge))
        *cached = (struct cached_cell){gauge, find_cell(cache, gauge)};
    return cached->cell;
}

struct ledger_cell *gauge_site_cell(struct handle_cache *cache, struct ledger_stack *stack,
                                    unsigned type)
{
    /* Nearly every stack makes handles of one type. */
    ledger_ref gauge = LOAD(stack->gauges);
    struct ledger_cell *cell = gauge ? gauge_cell_of(cache, gauge) : NULL;
    if (LIKELY(cell && cell->head.tag == type))
        return cell;
    gauge = gauge_of(stack, type);
    return gauge ? gauge_cell_of(cache, gauge) : NULL;
}

static inline int32_t spare_credit(const struct ledger_cell *cell)
{
    return (int32_t)(LOAD(cell->credit) - LOAD(cell->taken));
}

static uint32_t live_count(const struct ledger_gauge *gauge)
{
    int64_t live = LOAD(gauge->peak);
    for (ledger_ref ref = LOAD(gauge->cells); ref;) {
        const struct ledger_cell *cell = ledger_at(ref);
        live -= spare_credit(cell);
        ref = next_cell(ref);
    }
    return live > 0 ? (uint32_t)live : 0;
}

static void widen(struct ledger_range *range, struct ledger_range part)
{
    range->low = part.low < range->low ? part.low : range->low;
    range->high = part.high > range->high ? part.high : range->high;
}

static void restart_extremes(struct ledger_cell *cell)
{
    cell->least_spare = cell->most_spare = spare_credit(cell);
}

/*
 * Widens the gauge's range for the current interval, and returns the live count. The extremes of a
 * thread's spare credit tell how far that thread has moved the count since they were last reset.
 */
static uint32_t collect_extremes(struct ledger_gauge *gauge, const struct ledger_cell *cell)
{
    int64_t live = live_count(gauge), spare = spare_credit(cell);
    int64_t low = live - (cell->most_spare - spare), high = live + (spare - cell->least_spare);
    struct ledger_range *interval = &whole(gauge)->interval;
    widen(interval, (struct ledger_range){(uint32_t)live, (uint32_t)live});
    widen(interval,
          (struct ledger_range){low > 0 ? (uint32_t)low : 0, high < 0             ? 0
                                                             : high < gauge->peak ? (uint32_t)high
                                                                                  : gauge->peak});
    return (uint32_t)live;
}

static void halve_samples(struct ledger_gauge *gauge)
{
    struct ledger_range *ranges = whole(gauge)->ranges;
    for (size_t i = 0; i < LEDGER_SAMPLES / 2; i++) {
        gauge->samples[i] = gauge->samples[2 * i + 1];
        ranges[i] = ranges[2 * i];
        widen(&ranges[i], ranges[2 * i + 1]);
    }
    if (gauge->bytes)
        bytes_halve_samples(ledger_at(gauge->bytes));
    gauge->sample_count = LEDGER_SAMPLES / 2;
    gauge->stride *= gauge->stride < UINT32_MAX / 2 ? 2 : 1;
}

/* The timeline covers the whole run in a fixed space: when full, it is sampled half as often. */
static COLD void take_sample(struct ledger_cell *cell)
{
    struct ledger_gauge *gauge = ledger_at(cell->gauge);
    record_lock(&gauge->lock);
    if (gauge->sample_count == LEDGER_SAMPLES)
        halve_samples(gauge);
    uint32_t live = collect_extremes(gauge, cell);
    restart_extremes(cell);
    gauge->samples[gauge->sample_count] = (struct ledger_sample){ledger_now_ms(), live};
    whole(gauge)->ranges[gauge->sample_count] = whole(gauge)->interval;
    whole(gauge)->interval = (struct ledger_range){live, live};
    if (gauge->bytes)
        bytes_take_sample(ledger_at(gauge->bytes), gauge->sample_count);
    BUMP(gauge->sample_count, 1);
    cell->until_sample = gauge->stride;
    record_unlock(&gauge->lock);
}

void gauge_add_thread(ledger_ref thread)
{
    lock_take(&gauges.lock);
    ((struct ledger_thread *)ledger_at(thread))->next = gauges.threads;
    STORE(gauges.threads, thread);
    lock_drop(&gauges.lock);
}

struct ledger_activity gauge_activity(void)
{
    struct ledger_activity now = {.ms = ledger_now_ms()};
    for (ledger_ref ref = LOAD(gauges.threads); ref;) {
        const struct ledger_thread *thread = ledger_at(ref);
        now.calls += LOAD(thread->calls);
        ref = thread->next;
    }
    for (ledger_ref ref = LOAD(gauges.types); ref; ref = whole(ledger_at(ref))->next_alike) {
        const struct ledger_gauge *type = ledger_at(ref);
        now.live += live_count(type);
        for (ledger_ref cell = LOAD(type->cells); cell; cell = next_cell(cell))
            now.created += LOAD(((const struct ledger_cell *)ledger_at(cell))->created);
    }
    return now;
}

/*
 * Types that complete are skipped: events are made too fast to afford this, and are judged by their
 * number alone.
 */
static void note_activity_at_peak(struct ledger_gauge *gauge)
{
    if (!gauge->stack || (api_types[gauge->head.tag].flags & TYPE_IS_COMPLETES))
        return;
    whole(gauge)->at_peak = gauge_activity();
    if (!whole(gauge)->at_first.calls)
        whole(gauge)->at_first = whole(gauge)->at_peak;
}

/*
 * Moves the other cell's spare credit to this thread's. If the other cell is below zero, this
 * thread's cell makes up the difference.
 */
static void take_credit(struct ledger_cell *own, struct ledger_cell *other)
{
    /* The second pass finds credit that the other thread spent before it saw `taken` rise. */
    for (int look = 0; look < 2; look++) {
        int32_t spare = spare_credit(other);
        if (!spare || (look && spare > 0))
            return;
        ADD(other->taken, (uint32_t)spare);
        BUMP(own->credit, (uint32_t)spare);
    }
}

/*
 * Takes credit from other cells until this one has enough, or none is left. Returns false if
 * another thread may have ended a handle meanwhile, since its credit may have been missed.
 * until_sample shows that: each operation lowers it, and it cannot rise while the gauge is locked.
 */
static bool gather_credit(const struct ledger_gauge *gauge, struct ledger_cell *own, int32_t wanted,
                          uint64_t *created)
{
    uint32_t operations = 0;
    *created = 0;
    for (ledger_ref ref = gauge->cells; ref;) {
        struct ledger_cell *cell = ledger_at(ref);
        operations += LOAD(cell->until_sample);
        if (cell != own)
            take_credit(own, cell);
        if (spare_credit(own) >= wanted)
            return true;
        *created += LOAD(cell->created);
        ref = next_cell(ref);
    }
    for (ledger_ref ref = gauge->cells; ref;) {
        const struct ledger_cell *cell = ledger_at(ref);
        operations -= LOAD(cell->until_sample);
        ref = next_cell(ref);
    }
    return operations == 0;
}

static void note_crowding(struct ledger_gauge *gauge, bool has_raised_peak)
{
    size_t threads = 0;
    for (ledger_ref ref = gauge->cells; ref && threads < THREADS_IN_A_CROWD; threads++)
        ref = next_cell(ref);
    bool counts = !has_raised_peak && threads == THREADS_IN_A_CROWD && !settings.has_budget;
    STORE(gauge->crowding, counts ? gauge->crowding + (gauge->crowding < CROWDED) : 0);
}

static NOINLINE void borrow_or_raise_peak(struct ledger_cell *own, int32_t wanted)
{
    struct ledger_gauge *gauge = ledger_at(own->gauge);
    uint64_t created;
    record_lock(&gauge->lock);
    collect_extremes(gauge, own);
    while (!gather_credit(gauge, own, wanted, &created))
        continue;
    int32_t lacking = wanted - spare_credit(own);
    if (lacking > 0) {
        BUMP(gauge->peak, (uint32_t)lacking);
        whole(gauge)->interval.high = gauge->peak;
        gauge->peak_ms = ledger_now_ms();
        gauge->created_at_peak = created;
    }
    note_crowding(gauge, lacking > 0);
    BUMP(own->credit, (uint32_t)((lacking > 0 ? lacking : 0) - wanted));
    restart_extremes(own);
    if (lacking > 0) {
        note_activity_at_peak(gauge);
        due_note_peak(whole(gauge));
    }
    record_unlock(&gauge->lock);
}

static inline void count_operation(struct ledger_cell *cell)
{
    uint32_t left = cell->until_sample - 1;
    STORE(cell->until_sample, left);
    if (UNLIKELY(!left))
        take_sample(cell);
}

static inline bool may_overspend(const struct ledger_cell *cell, int32_t spare)
{
    return spare >= 0 ||
           (spare == -1 &&
            LOAD(((const struct ledger_gauge *)ledger_at(cell->gauge))->crowding) == CROWDED);
}

static inline void raise_cell(struct ledger_cell *cell)
{
    int32_t spare = spare_credit(cell) - 1;
    if (LIKELY(may_overspend(cell, spare))) {
        STORE(cell->credit, cell->credit - 1);
        if (UNLIKELY(spare < cell->least_spare))
            cell->least_spare = spare;
    } else {
        borrow_or_raise_peak(cell, 1);
    }
    count_operation(cell);
}

static inline void lower_cell(struct ledger_cell *cell)
{
    int32_t spare = spare_credit(cell);
    if (UNLIKELY(!may_overspend(cell, spare)))
        borrow_or_raise_peak(cell, 0);
    else if (UNLIKELY(spare >= cell->most_spare))
        cell->most_spare = spare + 1;
    BUMP(cell->credit, 1);
    count_operation(cell);
}

void gauge_raise(struct handle_cache *cache, struct ledger_cell *site_cell)
{
    /* The type comes first, so that the process's totals are current if the site reaches a peak. */
    raise_cell(gauge_total(cache, site_cell));
    raise_cell(site_cell);
}

void gauge_lower(struct handle_cache *cache, struct ledger_cell *site_cell)
{
    lower_cell(site_cell);
    lower_cell(gauge_total(cache, site_cell));
}

void gauge_visit_sites(gauge_visitor *visit, void *data)
{
    for (ledger_ref ref = LOAD(gauges.sites); ref; ref = whole(ledger_at(ref))->next_alike)
        visit(ref, live_count(ledger_at(ref)), data);
}
