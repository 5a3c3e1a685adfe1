#include "handles/leases.h"

#include "handles/state.h"

enum {
    LEASE_SIZE = 1024,
    /* A lease is taken only after this many uses, so parents with few children have none. */
    USES_BEFORE_LEASE = 16,
};

static PER_PROCESS struct handle_cache *lessees;

static ledger_ref parent_in(uint64_t word)
{
    return (ledger_ref)(word >> 32);
}

static struct lease *lease_for(struct handle_cache *cache, ledger_ref parent)
{
    return &cache->leases[parent / 2 % LEASES];
}

/*
 * Ends the lease if it is on this parent, and subtracts its unused part from the parent's count of
 * children. The parent must be locked. The lease's own thread may still be using the lease, hence
 * the loop.
 */
static void settle(struct lease *lease, struct ledger_handle *parent)
{
    uint64_t word = LOAD(lease->word);
    while (parent_in(word) && ledger_at(parent_in(word)) == parent) {
        if (__atomic_compare_exchange_n(&lease->word, &word, 0, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
            state_add_children(parent, -(uint32_t)word);
            return;
        }
    }
}

COLD void leases_recall(struct ledger_handle *parent)
{
    for (struct handle_cache *cache = LOAD(lessees); cache; cache = cache->next_lessee)
        for (size_t i = 0; i < LEASES; i++)
            settle(&cache->leases[i], parent);
}

static void enlist(struct handle_cache *cache)
{
    cache->is_lessee = true;
    cache->next_lessee = LOAD(lessees);
    while (!__atomic_compare_exchange_n(&lessees, &cache->next_lessee, cache, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        continue;
}

/*
 * Ends the thread's old lease and takes a new one. The caller may hold another handle's lock, so
 * this gives up rather than wait for a lock.
 */
static COLD void renew(struct handle_cache *cache, struct lease *lease, ledger_ref parent_ref)
{
    ledger_ref old_ref = parent_in(LOAD(lease->word));
    struct ledger_handle *old = old_ref ? ledger_at(old_ref) : NULL,
                         *parent = ledger_at(parent_ref);
    lease->uses = 0;
    if (old && !record_try_lock(&old->lock))
        return;
    if (old) {
        settle(lease, old);
        record_unlock(&old->lock);
    }
    if (!cache->is_lessee)
        enlist(cache);
    if (!record_try_lock(&parent->lock))
        return;
    if (parent->count && !(parent->flags & HANDLE_REFUSED)) {
        state_add_children(parent, LEASE_SIZE);
        STORE(lease->word, (uint64_t)parent_ref << 32 | LEASE_SIZE);
    }
    record_unlock(&parent->lock);
}

bool leases_count_child(struct handle_cache *cache, ledger_ref parent, int32_t change)
{
    struct lease *lease = lease_for(cache, parent);
    uint64_t word = LOAD(lease->word);
    /* A lease is never used up completely, so that its parent never seems to have no children. */
    if (LIKELY(word - ((uint64_t)parent << 32 | 2) < (uint64_t)2 * LEASE_SIZE))
        return __atomic_compare_exchange_n(&lease->word, &word, word - (uint64_t)(int64_t)change,
                                           false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    lease->uses = lease->wanted == parent ? lease->uses + 1 : 0;
    lease->wanted = parent;
    if (lease->uses == USES_BEFORE_LEASE)
        renew(cache, lease, parent);
    return false;
}
