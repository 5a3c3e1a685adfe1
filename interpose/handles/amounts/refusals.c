#include "handles/amounts/refusals.h"

#include "handles/amounts/bytes.h"
#include "handles/amounts/due.h"
#include "handles/amounts/gauge.h"
#include "ledger/catalog.h"

enum {
    BUCKETS = 64,
    LEAST_HOLDINGS = 8,
    MOST_HOLDINGS = 4096,
};

static PER_PROCESS struct {
    uint8_t lock;
    uint32_t count;
    ledger_ref buckets[BUCKETS];
} refusals;

static size_t capacity_of(const struct ledger_refusal *refusal)
{
    return (refusal->head.units * (size_t)LEDGER_UNIT - sizeof *refusal) /
           sizeof *refusal->holdings;
}

static void count_site(ledger_ref gauge, uint32_t live, void *count)
{
    (void)gauge;
    *(size_t *)count += live > 0;
}

static bool is_smaller(const struct ledger_holding *left, const struct ledger_holding *right)
{
    return left->bytes != right->bytes ? left->bytes < right->bytes : left->count < right->count;
}

/* Where there are more sites than fit, a site may take the place of a smaller one. */
static void add_site(ledger_ref ref, uint32_t live, void *data)
{
    struct ledger_refusal *refusal = data;
    const struct ledger_gauge *gauge = ledger_at(ref);
    struct ledger_holding holding = {gauge->bytes ? LOAD(bytes_of(ref)->live) : 0, live, ref};
    if (live && refusal->holding_count < capacity_of(refusal)) {
        refusal->holdings[refusal->holding_count] = holding;
        BUMP(refusal->holding_count, 1);
    } else if (live &&
               is_smaller(&refusal->holdings[mix(ref) % refusal->holding_count], &holding)) {
        refusal->holdings[mix(ref) % refusal->holding_count] = holding;
    }
}

static ledger_ref *link_for(ledger_ref stack)
{
    ledger_ref *link = &refusals.buckets[mix(stack) % BUCKETS];
    while (*link && ((struct ledger_refusal *)ledger_at(*link))->stack != stack)
        link = &((struct ledger_refusal *)ledger_at(*link))->next;
    return link;
}

/* Each stack has one record. This replaces it with a larger one if the live sites no longer fit. */
static struct ledger_refusal *make_room(ledger_ref *link, ledger_ref stack, unsigned type)
{
    struct ledger_refusal *old = *link ? ledger_at(*link) : NULL;
    size_t sites = 0, capacity = LEAST_HOLDINGS;
    gauge_visit_sites(count_site, &sites);
    while (capacity < sites && capacity < MOST_HOLDINGS)
        capacity *= 2;
    if (old && capacity <= capacity_of(old))
        return old;
    ledger_ref ref = ledger_allocate(NULL, sizeof *old + capacity * sizeof *old->holdings);
    if (!ref)
        return old;
    struct ledger_refusal *refusal = ledger_at(ref);
    refusal->stack = stack;
    refusal->makes_handle = type != TYPE_COUNT;
    if (old) {
        refusal->next = old->next;
        refusal->count = old->count;
        STORE(old->head.kind, LEDGER_FREE);
    }
    ledger_publish(&refusal->head, LEDGER_REFUSAL, type);
    *link = ref;
    return refusal;
}

COLD void refusals_add(struct operation *operation, unsigned type, int32_t status)
{
    if (!stack_of(operation) || (type != TYPE_COUNT && !catalog_type(type)))
        return;
    lock_take(&refusals.lock);
    ledger_ref *link = link_for(operation->stack->self);
    struct ledger_refusal *refusal = *link ? ledger_at(*link) : NULL;
    struct ledger_activity now = gauge_activity();
    /* A loop of retries is cheap: the list of sites is kept if no handle was made or ended. */
    if (!refusal || refusal->activity.created != now.created ||
        refusal->activity.live != now.live) {
        refusal = make_room(link, operation->stack->self, type);
        if (refusal) {
            STORE(refusal->holding_count, 0);
            gauge_visit_sites(add_site, refusal);
        }
    }
    if (refusal) {
        refusal->status = status;
        refusal->bytes = operation->bytes;
        refusal->activity = now;
        refusal->order = ++refusals.count;
        bytes_lock();
        refusal->memory = ledger_header()->memory;
        bytes_unlock();
        BUMP(refusal->count, 1);
        due_note_refusal(now.created);
    }
    lock_drop(&refusals.lock);
}
