#include "handles/amounts/bytes.h"

enum {
    MOST_POOL_MODULES = 4
};

static PER_PROCESS struct {
    uint8_t lock;
    ledger_ref sites;
    uint16_t pool_modules[MOST_POOL_MODULES];
} all;

void bytes_lock(void)
{
    record_lock(&all.lock);
}

void bytes_unlock(void)
{
    record_unlock(&all.lock);
}

static bool passes_through_pool(const struct ledger_bytes *site)
{
    const struct ledger_stack *stack = ledger_at(site->stack);
    for (size_t i = 0; i < stack->depth; i++)
        for (size_t k = 0; k < MOST_POOL_MODULES && all.pool_modules[k]; k++)
            if (stack->frames[i] >> FRAME_SHIFT == all.pool_modules[k])
                return !(api_types[site->head.tag].flags & TYPE_IS_POOLED);
    return false;
}

static void save_if_peak_is_new(struct ledger_share *saved, const struct ledger_bytes *site,
                                uint32_t peak_number)
{
    if (saved->number != peak_number)
        *saved = (struct ledger_share){site->live, site->live_count, peak_number};
}

static void become_segments(struct ledger_bytes *site)
{
    struct ledger_memory *memory = &ledger_header()->memory;
    if (site->role == BYTES_OF_MEMORY) {
        save_if_peak_is_new(&site->at_process_peak, site, memory->peak_number);
        memory->peak -= site->at_process_peak.bytes;
        memory->held -= site->live;
        memory->in_segments += site->live;
        site->role = BYTES_OF_SEGMENTS;
    }
    site->is_in_pool = true;
}

COLD ledger_ref bytes_add_record(unsigned type, const struct ledger_stack *stack,
                                 ledger_ref of_type)
{
    ledger_ref ref = ledger_allocate(NULL, sizeof(struct ledger_bytes));
    if (!ref)
        return 0;
    struct ledger_bytes *record = ledger_at(ref);
    record->head.tag = (uint8_t)type;
    record->role = api_types[type].flags & TYPE_IS_VIEW            ? BYTES_OF_VIEWS
                   : stack && (stack->flags & STACK_BENEATH_LAYER) ? BYTES_OF_SEGMENTS
                                                                   : BYTES_OF_MEMORY;
    if (stack) {
        record->stack = stack->self;
        record->of_type = of_type;
        bytes_lock();
        record->next = all.sites;
        all.sites = ref;
        if (passes_through_pool(record))
            become_segments(record);
        bytes_unlock();
    }
    ledger_publish(&record->head, LEDGER_BYTES, type);
    return ref;
}

void bytes_mark_segments(struct ledger_bytes *site)
{
    bytes_lock();
    become_segments(site);
    bytes_unlock();
}

/* Returns the free entry that the module is to take, or NULL if it is listed or none is free. */
static uint16_t *entry_for_pool_module(uint16_t module)
{
    for (size_t k = 0; k < MOST_POOL_MODULES && LOAD(all.pool_modules[k]) != module; k++)
        if (!LOAD(all.pool_modules[k]))
            return &all.pool_modules[k];
    return NULL;
}

void bytes_note_pool_module(uint16_t module)
{
    if (module == FRAME_NO_MODULE || !entry_for_pool_module(module))
        return;
    bytes_lock();
    /* Another thread may have taken that entry before the lock was ours. */
    uint16_t *entry = entry_for_pool_module(module);
    if (entry)
        STORE(*entry, module);
    for (ledger_ref ref = all.sites; ref; ref = ((struct ledger_bytes *)ledger_at(ref))->next)
        if (passes_through_pool(ledger_at(ref)))
            become_segments(ledger_at(ref));
    bytes_unlock();
}

static void add(struct ledger_bytes *record, uint64_t amount)
{
    record->live += amount;
    record->live_count++;
    if (record->live > record->interval.high)
        record->interval.high = record->live;
    if (record->live > record->peak.bytes)
        record->peak =
            (struct ledger_share){record->live, record->live_count, record->peak.number + 1};
    if (record->live_count > record->most.count)
        record->most = (struct ledger_share){record->live, record->live_count, 0};
}

static void subtract(struct ledger_bytes *record, uint64_t amount)
{
    record->live -= amount;
    record->live_count--;
    if (record->live < record->interval.low)
        record->interval.low = record->live;
}

/* Takes the lock, and saves the site's amount at any new peak. Returns the record of its type. */
static struct ledger_bytes *begin_change(struct ledger_bytes *site)
{
    struct ledger_bytes *type = ledger_at(site->of_type);
    bytes_lock();
    save_if_peak_is_new(&site->at_process_peak, site, ledger_header()->memory.peak_number);
    save_if_peak_is_new(&site->at_type_peak, site, type->peak.number);
    return type;
}

NOINLINE void bytes_raise(struct ledger_bytes *site, uint64_t amount)
{
    struct ledger_memory *memory = &ledger_header()->memory;
    struct ledger_bytes *type = begin_change(site);
    add(site, amount);
    add(type, amount);
    if (site->role == BYTES_OF_SEGMENTS)
        memory->in_segments += amount;
    if (site->role == BYTES_OF_MEMORY) {
        memory->held += amount;
        memory->ever_made += amount;
    }
    if (memory->held > memory->peak) {
        memory->peak = memory->held;
        memory->peak_ms = ledger_now_ms();
        memory->peak_number++;
    }
    bytes_unlock();
}

NOINLINE void bytes_lower(struct ledger_bytes *site, uint64_t amount)
{
    struct ledger_memory *memory = &ledger_header()->memory;
    struct ledger_bytes *type = begin_change(site);
    subtract(site, amount);
    subtract(type, amount);
    if (site->role == BYTES_OF_SEGMENTS)
        memory->in_segments -= amount;
    if (site->role == BYTES_OF_MEMORY)
        memory->held -= amount;
    bytes_unlock();
}

void bytes_take_sample(struct ledger_bytes *record, size_t index)
{
    bytes_lock();
    record->interval.live = record->live;
    record->samples[index] = record->interval;
    record->interval.low = record->interval.high = record->live;
    bytes_unlock();
}

void bytes_halve_samples(struct ledger_bytes *record)
{
    for (size_t i = 0; i < LEDGER_SAMPLES / 2; i++) {
        struct ledger_byte_sample first = record->samples[2 * i], both = record->samples[2 * i + 1];
        both.low = first.low < both.low ? first.low : both.low;
        both.high = first.high > both.high ? first.high : both.high;
        record->samples[i] = both;
    }
}
