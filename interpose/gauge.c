#include "gauge.h"

#include "catalog.h"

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

static ledger_ref own_cell(struct thread *thread, ledger_ref gauge_ref, ledger_ref total)
{
    struct ledger_gauge *gauge = ledger_at(gauge_ref);
    ledger_ref ref = LOAD(gauge->cells);
    while (ref && ((struct ledger_cell *)ledger_at(ref))->thread != thread->number)
        ref = ((struct ledger_cell *)ledger_at(ref))->next;
    if (ref || !(ref = ledger_allocate(&thread->cursor, sizeof(struct ledger_cell))))
        return ref;
    struct ledger_cell *cell = ledger_at(ref);
    cell->gauge = gauge_ref;
    cell->total = total;
    cell->thread = thread->number;
    cell->until_sample = 1;
    lock_take(&gauge->lock);
    cell->next = gauge->cells;
    ledger_publish(&cell->head, LEDGER_CELL, gauge->head.tag);
    STORE(gauge->cells, ref);
    lock_drop(&gauge->lock);
    return ref;
}

static SELDOM ledger_ref find_cell(struct thread *thread, ledger_ref gauge_ref)
{
    const struct ledger_gauge *gauge = ledger_at(gauge_ref);
    ledger_ref total_gauge = gauge_of(NULL, gauge->head.tag);
    ledger_ref total = total_gauge ? own_cell(thread, total_gauge, 0) : 0;
    return total && gauge->stack ? own_cell(thread, gauge_ref, total) : total;
}

struct ledger_cell *gauge_cell_of(struct thread *thread, ledger_ref gauge)
{
    struct cached_cell *cached = &thread->cells[gauge / 2 % CELL_CACHE_SIZE];
    if (UNLIKELY(cached->gauge != gauge))
        *cached = (struct cached_cell){gauge, find_cell(thread, gauge)};
    return cached->cell ? ledger_at(cached->cell) : NULL;
}

struct ledger_cell *gauge_cell(struct thread *thread, struct ledger_stack *stack, unsigned type)
{
    if (!stack && LIKELY(thread->totals[type]))
        return thread->totals[type];
    ledger_ref gauge = gauge_of(stack, type);
    struct ledger_cell *cell = gauge ? gauge_cell_of(thread, gauge) : NULL;
    if (!stack)
        thread->totals[type] = cell;
    return cell;
}

static uint32_t live_count(const struct ledger_gauge *gauge)
{
    uint32_t credits = 0;
    for (ledger_ref ref = LOAD(gauge->cells); ref;) {
        const struct ledger_cell *cell = ledger_at(ref);
        credits += LOAD(cell->credit);
        ref = cell->next;
    }
    return credits < gauge->peak ? gauge->peak - credits : 0;
}

/* The timeline covers the whole run in a fixed space: when full, it is sampled half as often. */
static COLD void take_sample(struct ledger_cell *cell)
{
    struct ledger_gauge *gauge = ledger_at(cell->gauge);
    lock_take(&gauge->lock);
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
    lock_drop(&gauge->lock);
}

static SELDOM void borrow_or_raise_peak(struct ledger_cell *own)
{
    struct ledger_gauge *gauge = ledger_at(own->gauge);
    uint32_t taken = 0;
    uint64_t created = 0;
    lock_take(&gauge->lock);
    for (ledger_ref ref = gauge->cells; ref && !taken;) {
        struct ledger_cell *cell = ledger_at(ref);
        if (LOAD(cell->credit))
            taken = __atomic_exchange_n(&cell->credit, 0, __ATOMIC_SEQ_CST);
        created += LOAD(cell->created);
        ref = cell->next;
    }
    if (taken) {
        ADD(own->credit, taken - 1);
    } else {
        gauge->peak++;
        gauge->peak_ms = ledger_now_ms();
        gauge->created_at_peak = created;
    }
    lock_drop(&gauge->lock);
}

static inline void raise_cell(struct ledger_cell *cell)
{
    uint32_t credit = LOAD(cell->credit);
    if (!credit || !__atomic_compare_exchange_n(&cell->credit, &credit, credit - 1, false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        borrow_or_raise_peak(cell);
    if (UNLIKELY(--cell->until_sample == 0))
        take_sample(cell);
}

static inline void lower_cell(struct ledger_cell *cell)
{
    ADD(cell->credit, 1);
    if (UNLIKELY(--cell->until_sample == 0))
        take_sample(cell);
}

void gauge_raise(struct ledger_cell *site_cell)
{
    raise_cell(site_cell);
    raise_cell(gauge_total(site_cell));
}

void gauge_lower(struct ledger_cell *site_cell)
{
    lower_cell(site_cell);
    lower_cell(gauge_total(site_cell));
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
