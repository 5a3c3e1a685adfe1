#include "calls/mappings.h"

#include "handles/handle.h"
#include "handles/handle_index.h"
#include "handles/misuse.h"

enum {
    BUCKETS = 256,
    /* A program that never unmaps must not get slower with each map. */
    MOST_COMPARED = 16,
};

struct mapping {
    struct mapping *next;
    uintptr_t pointer;
    uintptr_t handle; /* the pointer, or a made-up value if another mapping uses the pointer */
    const struct ledger_stack *stack;
    uint32_t thread;
    ledger_ref memory;
};

static PER_PROCESS struct bucket {
    _Alignas(64) uint8_t lock;
    uint64_t serial;
    struct mapping *latest, *spare;
} buckets[BUCKETS];

static struct bucket *lock_bucket(uintptr_t pointer)
{
    struct bucket *bucket = &buckets[mix(pointer >> 4) % BUCKETS];
    busy_lock_take(&bucket->lock);
    return bucket;
}

static const struct ledger_handle *live_handle(struct operation *operation, uintptr_t address)
{
    const struct ledger_handle *handle =
        index_peek(operation->cache, TYPE_cl_mapping, address).record;
    return handle && LOAD(handle->count) ? handle : NULL;
}

void mappings_add(struct operation *operation, uintptr_t pointer)
{
    static const struct effect create = {.kind = EFFECT_NEW, .type = TYPE_cl_mapping};
    if (!pointer || !stack_of(operation))
        return;
    struct bucket *bucket = lock_bucket(pointer);
    struct mapping *mapping = bucket->spare ? bucket->spare : memory_keep(sizeof *mapping);
    if (mapping) {
        uintptr_t handle = pointer;
        if (live_handle(operation, pointer))
            handle = HANDLE_MADE_UP | (++bucket->serial * BUCKETS + (uint64_t)(bucket - buckets))
                                          << 4;
        bucket->spare = mapping->next;
        *mapping =
            (struct mapping){bucket->latest,           pointer,          handle, operation->stack,
                             operation->cache->thread, operation->parent};
        bucket->latest = mapping;
        handle_create(operation, &create, handle);
    }
    busy_lock_drop(&bucket->lock);
}

static void end(struct operation *operation, struct bucket *bucket, struct mapping **link)
{
    struct mapping *mapping = *link;
    *link = mapping->next;
    mapping->next = bucket->spare;
    bucket->spare = mapping;
    handle_release(operation, TYPE_cl_mapping, mapping->handle);
}

static size_t likeness(const struct mapping *mapping, const struct operation *unmap)
{
    const struct ledger_stack *left = mapping->stack, *right = unmap->stack;
    size_t shared = 0;
    while (shared < left->depth && shared < right->depth &&
           left->frames[left->depth - 1 - shared] == right->frames[right->depth - 1 - shared])
        shared++;
    /*
     * The order of preference: the same memory object, the most outer frames in common, the
     * shortest stack, and the same thread.
     */
    return (size_t)(mapping->memory == unmap->parent) << 48 | shared << 32 |
           (size_t)(UINT16_MAX - left->depth) << 1 | (mapping->thread == unmap->cache->thread);
}

void mappings_end_one(struct operation *operation, uintptr_t pointer)
{
    if (!stack_of(operation))
        return;
    struct bucket *bucket = lock_bucket(pointer);
    struct mapping **best = NULL;
    size_t compared = 0;
    for (struct mapping **link = &bucket->latest; *link && compared < MOST_COMPARED;
         link = &(*link)->next) {
        if ((*link)->pointer == pointer &&
            (!best || likeness(*link, operation) > likeness(*best, operation)))
            best = link;
        compared += best != NULL;
    }
    if (best)
        end(operation, bucket, best);
    busy_lock_drop(&bucket->lock);
}

void mappings_reject_unmap(struct operation *operation, uintptr_t pointer)
{
    if (!pointer || !stack_of(operation))
        return;
    struct bucket *bucket = lock_bucket(pointer);
    const struct mapping *open = bucket->latest;
    while (open && open->pointer != pointer)
        open = open->next;
    /* While a map of the pointer is open, the unmap has only named the wrong memory object. */
    if (!open)
        misuse_rejected_release(operation, TYPE_cl_mapping, pointer);
    busy_lock_drop(&bucket->lock);
}

void mappings_abandon(struct operation *operation, uintptr_t pointer)
{
    if (!stack_of(operation))
        return;
    struct bucket *bucket = lock_bucket(pointer);
    for (struct mapping **link = &bucket->latest; *link;) {
        if ((*link)->pointer != pointer) {
            link = &(*link)->next;
            continue;
        }
        const struct ledger_handle *handle = live_handle(operation, (*link)->handle);
        if (handle && !(handle_flags(handle) & HANDLE_IGNORED))
            misuse_abandoned(operation, handle);
        end(operation, bucket, link);
    }
    busy_lock_drop(&bucket->lock);
}
