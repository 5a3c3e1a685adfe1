#include "handles/handle_index.h"

#include "handles/history.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    SHARD_BITS = 6,
    FIRST_BUCKET_BITS = 9,
    /*
     * A search without the lock stops after this many records, since a chain that changes meanwhile
     * could lead it anywhere.
     */
    UNLOCKED_STEPS = 8,
    LEAST_SWEEP_INTERVAL = 128,
};

struct shard {
    /* The buckets' address, with the logarithm of their number in its low bits. */
    _Alignas(64) uintptr_t table;
    _Alignas(64) uint8_t lock;
    uint32_t changes; /* odd while the shard is being changed */
    uint32_t count;
    uint32_t sweep_at;
    ledger_ref spare;
};

static PER_PROCESS struct shard shards[1 << SHARD_BITS];

static inline uint64_t hash_of(uintptr_t address)
{
    /*
     * Handles are aligned, so their low bits are rotated away. The hash's top bits choose the
     * shard, and its bottom bits the bucket.
     */
    return mix(address >> 4 ^ address << 60);
}

static inline struct shard *shard_of(uint64_t hash)
{
    return &shards[hash >> (64 - SHARD_BITS)];
}

static inline size_t bucket_count(uintptr_t table)
{
    return (size_t)1 << (table & 63);
}

static inline ledger_ref *bucket_of(uintptr_t table, uint64_t hash)
{
    return (ledger_ref *)(table & ~(uintptr_t)63) + (hash & (bucket_count(table) - 1));
}

static inline bool matches(const struct ledger_handle *handle, unsigned type, uintptr_t address)
{
    return LOAD(handle->address) == address && LOAD(handle->head.tag) == type &&
           !(handle_flags(handle) & HANDLE_SUPERSEDED);
}

/* If no record is found, the result's ref is where the steps ran out, or 0 at the chain's end. */
static inline struct found_handle search(uint64_t hash, unsigned type, uintptr_t address,
                                         uint32_t steps)
{
    uintptr_t table = LOAD(shard_of(hash)->table);
    ledger_ref ref = table ? LOAD(*bucket_of(table, hash)) : 0;
    while (ref && steps--) {
        struct ledger_handle *handle = ledger_at(ref);
        if (matches(handle, type, address))
            return (struct found_handle){handle, ref};
        ref = LOAD(handle->next);
    }
    return (struct found_handle){NULL, ref};
}

/*
 * A miss normally writes nothing, not even the lock: devices and default streams have no record,
 * and every thread passes them in its calls.
 */
static NOINLINE struct found_handle search_shard(struct found_handle *slot, unsigned type,
                                                 uintptr_t address)
{
    uint64_t hash = hash_of(address);
    struct shard *shard = shard_of(hash);
    uint32_t changes = LOAD(shard->changes);
    struct found_handle found = search(hash, type, address, UNLOCKED_STEPS);
    if (!found.record && (found.ref || changes % 2 || LOAD(shard->changes) != changes)) {
        busy_lock_take(&shard->lock);
        found = search(hash, type, address, UINT32_MAX);
        busy_lock_drop(&shard->lock);
    }
    if (found.record)
        *slot = found;
    return found;
}

/* The thread's cache of lookups. A thread mostly uses the few handles that it has just used. */
static inline struct found_handle *recent(struct handle_cache *cache, uintptr_t address)
{
    return &cache->recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
}

inline struct found_handle index_peek(struct handle_cache *cache, unsigned type, uintptr_t address)
{
    struct found_handle *slot = recent(cache, address);
    return LIKELY(slot->record && matches(slot->record, type, address))
               ? *slot
               : search_shard(slot, type, address);
}

static inline bool lock_if_matching(struct ledger_handle *handle, unsigned type, uintptr_t address)
{
    record_lock(&handle->lock);
    if (LIKELY(matches(handle, type, address)))
        return true;
    record_unlock(&handle->lock);
    return false;
}

static NOINLINE struct found_handle lock_afresh(struct handle_cache *cache, unsigned type,
                                                uintptr_t address)
{
    struct found_handle found;
    do
        found = search_shard(recent(cache, address), type, address);
    while (found.record && !lock_if_matching(found.record, type, address));
    return found;
}

static inline bool lock_recent(struct found_handle found, unsigned type, uintptr_t address)
{
    return found.record && LOAD(found.record->address) == address &&
           lock_if_matching(found.record, type, address);
}

struct found_handle index_lock(struct handle_cache *cache, unsigned type, uintptr_t address)
{
    struct found_handle found = *recent(cache, address);
    return LIKELY(lock_recent(found, type, address)) ? found : lock_afresh(cache, type, address);
}

/* Marks a dead record as aged. If it is aged or superseded already, frees it and returns true. */
static bool age(struct handle_cache *cache, struct ledger_handle *handle, uint32_t *dead)
{
    if (LOAD(handle->count) || LOAD(handle->children))
        return false;
    record_lock(&handle->lock);
    bool is_dead = !handle->count && !(handle->flags & (HANDLE_HOLDS_PARENT | HANDLE_QUARANTINED));
    bool is_freed = is_dead && (handle->flags & (HANDLE_AGED | HANDLE_SUPERSEDED));
    if (is_freed) {
        STORE(handle->head.kind, LEDGER_FREE);
        STORE(handle->address, 0);
        history_clear(cache, handle);
    } else if (is_dead) {
        state_apply(handle, HANDLE_IS_PASSED_BY_SWEEP);
    }
    record_unlock(&handle->lock);
    *dead += is_dead;
    return is_freed;
}

static void sweep(struct handle_cache *cache, struct shard *shard)
{
    uint32_t dead = 0, before = shard->count;
    for (size_t i = 0; i < bucket_count(shard->table); i++) {
        for (ledger_ref *link = bucket_of(shard->table, i); *link;) {
            ledger_ref ref = *link;
            struct ledger_handle *handle = ledger_at(ref);
            if (!age(cache, handle, &dead)) {
                link = &handle->next;
                continue;
            }
            STORE(*link, handle->next);
            STORE(handle->next, shard->spare);
            shard->spare = ref;
            shard->count--;
        }
    }
    /* Frequent sweeps keep dead records few, but are wasted on a table that only grows. */
    uint32_t live = before - dead, interval = dead < live / 16 ? live / 2 : live / 8;
    shard->sweep_at =
        shard->count + (interval > LEAST_SWEEP_INTERVAL ? interval : LEAST_SWEEP_INTERVAL);
}

static bool enlarge(struct shard *shard)
{
    uintptr_t old = shard->table, bits = old ? (old & 63) + 1 : FIRST_BUCKET_BITS;
    void *memory = memory_keep(sizeof(ledger_ref) << bits);
    if (!memory)
        return old;
    uintptr_t table = (uintptr_t)memory | bits;
    for (size_t i = 0; old && i < bucket_count(old); i++) {
        for (ledger_ref ref = *bucket_of(old, i), next; ref; ref = next) {
            struct ledger_handle *handle = ledger_at(ref);
            ledger_ref *bucket = bucket_of(table, hash_of(handle->address));
            next = handle->next;
            STORE(handle->next, *bucket);
            *bucket = ref;
        }
    }
    STORE(shard->table, table);
    /* A reader may still be in the old table, so its pages are given back but stay mapped. */
    if (old && bucket_count(old) * sizeof(ledger_ref) > MEMORY_KEEP_SHARED_LIMIT)
        madvise(bucket_of(old, 0), bucket_count(old) * sizeof(ledger_ref), MADV_DONTNEED);
    return true;
}

static NOINLINE struct found_handle insert(struct handle_cache *cache, unsigned type,
                                           uintptr_t address)
{
    uint64_t hash = hash_of(address);
    struct shard *shard = shard_of(hash);
    if ((!shard->table || shard->count >= bucket_count(shard->table)) && !enlarge(shard)) {
        ledger_stop(TROUBLE_MEMORY, ENOMEM);
        return (struct found_handle){0};
    }
    if (shard->count >= shard->sweep_at)
        sweep(cache, shard);

    ledger_ref ref = shard->spare;
    if (ref)
        shard->spare = ((struct ledger_handle *)ledger_at(ref))->next;
    else if (!(ref = ledger_allocate(&cache->cursor, sizeof(struct ledger_handle))))
        return (struct found_handle){0};

    struct ledger_handle *handle = ledger_at(ref);
    ledger_ref *bucket = bucket_of(shard->table, hash);
    record_lock(&handle->lock);
    handle->gauge = handle->last_release = 0;
    STORE(handle->parent, 0);
    state_apply(handle, HANDLE_IS_FIRST_SEEN);
    ledger_publish(&handle->head, LEDGER_HANDLE, type);
    STORE(handle->address, address);
    STORE(handle->next, *bucket);
    STORE(*bucket, ref);
    shard->count++;
    return (struct found_handle){handle, ref};
}

static NOINLINE struct found_handle claim_afresh(struct handle_cache *cache, unsigned type,
                                                 uintptr_t address)
{
    uint64_t hash = hash_of(address);
    struct shard *shard = shard_of(hash);
    struct found_handle found = search(hash, type, address, UNLOCKED_STEPS);
    if (!found.record || !lock_if_matching(found.record, type, address)) {
        busy_lock_take(&shard->lock);
        found = search(hash, type, address, UINT32_MAX);
        if (!found.record || !lock_if_matching(found.record, type, address)) {
            BUMP(shard->changes, 1);
            found = insert(cache, type, address);
            BUMP(shard->changes, 1);
        }
        busy_lock_drop(&shard->lock);
    }
    return *recent(cache, address) = found;
}

struct found_handle index_claim(struct handle_cache *cache, unsigned type, uintptr_t address)
{
    struct found_handle found = *recent(cache, address);
    return LIKELY(lock_recent(found, type, address)) ? found : claim_afresh(cache, type, address);
}
