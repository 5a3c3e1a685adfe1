#include "handles/gauge.h"

#include "base/settings.h"
#include "ledger/catalog.h"

enum {
    THREADS_IN_A_CROWD = 4,
    CROWDED = UINT8_MAX,
};

static PER_PROCESS struct {
    uint8_t lock;
    ledger_ref totals[TYPE_COUNT];
} gauges;

static ledger_ref find_gauge(const ledger_ref *list, unsigned type)
{
    ledger_ref ref = LOAD(*list);
    while (ref && ((struct ledger_gauge *)ledger_at(ref))->head.tag != type)
        ref = ((struct ledger_gauge *)ledger_at(ref))->next;
    return ref;
}

static COLD ledger_ref add_gauge(ledger_ref *list, ledger_ref stack, unsigned type)
{
    if (!catalog_type(type))
        return 0;
    lock_take(&gauges.lock);
    ledger_ref ref = find_gauge(list, type);
    if (!ref && (ref = ledger_allocate(NULL, sizeof(struct ledger_gauge)))) {
        struct ledger_gauge *gauge = ledger_at(ref);
        gauge->stack = stack;
        gauge->next = *list;
        gauge->stride = 1;
        ledger_publish(&gauge->head, LEDGER_GAUGE, type);
        STORE(*list, ref);
    }
    lock_drop(&gauges.lock);
    return ref;
}

static ledger_ref gauge_of(struct ledger_stack *stack, unsigned type)
{
    ledger_ref *list = stack ? &stack->gauges : &gauges.totals[type];
    ledger_ref ref = find_gauge(list, type);
    return ref ? ref : add_gauge(list, stack ? stack->self : 0, type);
}

static ledger_ref own_cell(struct handle_cache *cache, ledger_ref gauge_ref)
{
    struct ledger_gauge *gauge = ledger_at(gauge_ref);
    ledger_ref ref = LOAD(gauge->cells);
    while (ref && ((struct ledger_cell *)ledger_at(ref))->thread != cache->thread)
        ref = ((struct ledger_cell *)ledger_at(ref))->next;
    if (ref || !(ref = ledger_allocate(&cache->cursor, sizeof(struct ledger_cell))))
        return ref;
    struct ledger_cell *cell = ledger_at(ref);
    cell->gauge = gauge_ref;
    cell->thread = cache->thread;
    cell->until_sample = 1;
    record_lock(&gauge->lock);
    cell->next = gauge->cells;
    ledger_publish(&cell->head, LEDGER_CELL, gauge->head.tag);
    STORE(gauge->cells, ref);
    record_unlock(&gauge->lock);
    return ref;
}

static SELDOM struct ledger_cell *find_total(struct handle_cache *cache, unsigned type)
{
    ledger_ref gauge = gauge_of(NULL, type), cell = gauge ? own_cell(cache, gauge) : 0;
    return cache->totals[type] = cell ? ledger_at(cell) : NULL;
}

struct ledger_cell *gauge_type_cell(struct handle_cache *cache, unsigned type)
{
    return LIKELY(cache->totals[type]) ? cache->totals[type] : find_total(cache, type);
}

static SELDOM struct ledger_cell *find_cell(struct handle_cache *cache, ledger_ref gauge_ref)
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
    int64_t live = gauge->peak;
    for (ledger_ref ref = LOAD(gauge->cells); ref;) {
        const struct ledger_cell *cell = ledger_at(ref);
        live -= spare_credit(cell);
        ref = cell->next;
    }
    return live > 0 ? (uint32_t)live : 0;
}

/* The timeline covers the whole run in a fixed space: when full, it is sampled half as often. */
static COLD void take_sample(struct ledger_cell *cell)
{
    struct ledger_gauge *gauge = ledger_at(cell->gauge);
    record_lock(&gauge->lock);
    if (gauge->sample_count == LEDGER_SAMPLES) {
        for (size_t i = 0; i < LEDGER_SAMPLES / 2; i++)
            gauge->samples[i] = gauge->samples[2 * i + 1];
        gauge->sample_count = LEDGER_SAMPLES / 2;
        gauge->stride *= gauge->stride < UINT32_MAX / 2 ? 2 : 1;
    }
    gauge->samples[gauge->sample_count] =
        (struct ledger_sample){ledger_now_ms(), live_count(gauge)};
    BUMP(gauge->sample_count, 1);
    cell->until_sample = gauge->stride;
    record_unlock(&gauge->lock);
}

/* Takes over a debt too. */
static void take_credit(struct ledger_cell *own, struct ledger_cell *other)
{
    /* The second look finds what its owner spent before it could see the first taking. */
    for (int look = 0; look < 2; look++) {
        int32_t spare = spare_credit(other);
        if (!spare || (look && spare > 0))
            return;
        ADD(other->taken, (uint32_t)spare);
        BUMP(own->credit, (uint32_t)spare);
    }
}

/*
 * Returns false if another thread ended a handle meanwhile, since its credit may have been missed.
 * Each operation lowers until_sample, which cannot rise again while the gauge is locked.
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
        ref = cell->next;
    }
    for (ledger_ref ref = gauge->cells; ref;) {
        const struct ledger_cell *cell = ledger_at(ref);
        operations -= LOAD(cell->until_sample);
        ref = cell->next;
    }
    return operations == 0;
}

static void note_crowding(struct ledger_gauge *gauge, bool has_raised_peak)
{
    size_t threads = 0;
    for (ledger_ref ref = gauge->cells; ref && threads < THREADS_IN_A_CROWD; threads++)
        ref = ((const struct ledger_cell *)ledger_at(ref))->next;
    bool counts = !has_raised_peak && threads == THREADS_IN_A_CROWD && !settings.has_budget;
    STORE(gauge->crowding, counts ? gauge->crowding + (gauge->crowding < CROWDED) : 0);
}

static SELDOM void borrow_or_raise_peak(struct ledger_cell *own, int32_t wanted)
{
    struct ledger_gauge *gauge = ledger_at(own->gauge);
    uint64_t created;
    record_lock(&gauge->lock);
    while (!gather_credit(gauge, own, wanted, &created))
        continue;
    int32_t lacking = wanted - spare_credit(own);
    if (lacking > 0) {
        gauge->peak += (uint32_t)lacking;
        gauge->peak_ms = ledger_now_ms();
        gauge->created_at_peak = created;
    }
    note_crowding(gauge, lacking > 0);
    BUMP(own->credit, (uint32_t)((lacking > 0 ? lacking : 0) - wanted));
    record_unlock(&gauge->lock);
}

static inline void count_operation(struct ledger_cell *cell)
{
    uint32_t left = cell->until_sample - 1;
    STORE(cell->until_sample, left);
    if (UNLIKELY(!left))
        take_sample(cell);
}

static inline bool may_owe(const struct ledger_cell *cell, int32_t spare)
{
    return spare >= 0 ||
           (spare == -1 &&
            LOAD(((const struct ledger_gauge *)ledger_at(cell->gauge))->crowding) == CROWDED);
}

static inline void raise_cell(struct ledger_cell *cell)
{
    if (LIKELY(may_owe(cell, spare_credit(cell) - 1)))
        STORE(cell->credit, cell->credit - 1);
    else
        borrow_or_raise_peak(cell, 1);
    count_operation(cell);
}

static inline void lower_cell(struct ledger_cell *cell)
{
    if (UNLIKELY(!may_owe(cell, spare_credit(cell))))
        borrow_or_raise_peak(cell, 0);
    BUMP(cell->credit, 1);
    count_operation(cell);
}

void gauge_raise(struct handle_cache *cache, struct ledger_cell *site_cell)
{
    raise_cell(site_cell);
    raise_cell(gauge_total(cache, site_cell));
}

void gauge_lower(struct handle_cache *cache, struct ledger_cell *site_cell)
{
    lower_cell(site_cell);
    lower_cell(gauge_total(cache, site_cell));
}

void gauge_visit_sites(void (*visit)(const struct ledger_gauge *gauge, uint32_t live, void *data),
                       void *data)
{
    for (ledger_ref ref = ledger_next(0, LEDGER_GAUGE); ref; ref = ledger_next(ref, LEDGER_GAUGE)) {
        const struct ledger_gauge *gauge = ledger_at(ref);
        if (gauge->stack)
            visit(gauge, live_count(gauge), data);
    }
}
