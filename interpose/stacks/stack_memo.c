#include "stacks/stack_memo.h"

#include <sys/mman.h>

enum {
    FIRST_ARENA = 32 << 10,
    LAST_ARENA = 8 << 20,
    ARENA_BYTES_PER_LINK = 32,
    MAX_BACKOFF = 8,
};

static struct memo_link *find_link(const struct memo_store *store, uintptr_t from, uintptr_t value,
                                   uint32_t context)
{
    for (uint64_t i = mix(from ^ (value << 13) ^ ((uint64_t)context << 40));; i++) {
        struct memo_link *link = &store->links[i & store->link_mask];
        if (!link->memo || (link->from == from && link->value == value && link->context == context))
            return link;
    }
}

static const struct memo_check *first_difference(const struct memo *memo, const uintptr_t *words)
{
    for (const struct memo_check *check = memo->checks;; check += 4) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            if (UNLIKELY(words[check[i].offset] != check[i].value))
                return &check[i];
    }
}

static bool is_end(const struct memo_check *check)
{
    return check->offset == RETURN_ADDRESS_WORD;
}

struct ledger_stack *memo_recall(const struct memo_store *store, const uintptr_t *words,
                                 uint32_t context)
{
    if (UNLIKELY(!store->links || store->unloads != LOAD(image_unloads)))
        return NULL;
    const struct memo_link *link =
        find_link(store, (uintptr_t)words, words[RETURN_ADDRESS_WORD], context);
    while (link->memo) {
        const struct memo *memo = (const struct memo *)(store->arena + link->memo);
        const struct memo_check *difference = first_difference(memo, words);
        if (is_end(difference))
            return memo->stack;
        link = find_link(store, (uintptr_t)difference, words[difference->offset], context);
    }
    return NULL;
}

static size_t memo_size(size_t check_count)
{
    return (sizeof(struct memo) + (check_count + 1) * sizeof(struct memo_check) + 7) & ~(size_t)7;
}

static size_t store_bytes(uint32_t arena_size)
{
    return arena_size + arena_size / ARENA_BYTES_PER_LINK * sizeof(struct memo_link);
}

static bool start_afresh(struct memo_store *store, uint32_t arena_size)
{
    if (store->arena)
        munmap(store->arena, store_bytes(store->arena_size));
    store->arena = memory_map(store_bytes(arena_size));
    store->links = store->arena ? (struct memo_link *)(store->arena + arena_size) : NULL;
    store->link_mask = arena_size / ARENA_BYTES_PER_LINK - 1;
    store->link_count = 0;
    store->arena_size = arena_size;
    store->arena_used = sizeof(uintptr_t);
    store->unloads = LOAD(image_unloads);
    return store->arena;
}

static bool make_room(struct memo_store *store, size_t slot_count)
{
    if (!store->arena || store->unloads != LOAD(image_unloads))
        return start_afresh(store, FIRST_ARENA);
    if (store->arena_used + memo_size(slot_count) <= store->arena_size &&
        store->link_count < store->link_mask / 2)
        return true;
    if (store->arena_size < LAST_ARENA)
        return start_afresh(store, 4 * store->arena_size);
    /* More stacks come back than fit, so be choosier rather than learn them over and over. */
    store->overflows += store->overflows < MAX_BACKOFF;
    return start_afresh(store, LAST_ARENA);
}

/* Follows the tree as memo_recall does, counting the words compared. Returns the missing link. */
static struct memo_link *find_place(struct memo_store *store, const uintptr_t *words,
                                    struct memo_link *key, uint32_t *compared)
{
    for (;;) {
        struct memo_link *link = find_link(store, key->from, key->value, key->context);
        if (!link->memo)
            return link;
        const struct memo *memo = (const struct memo *)(store->arena + link->memo);
        const struct memo_check *difference = first_difference(memo, words);
        if (is_end(difference))
            return NULL;
        *compared += (uint32_t)(difference - memo->checks) + 1;
        key->from = (uintptr_t)difference;
        key->value = words[difference->offset];
    }
}

/* Equal words lead the unwinder to equal slots, so those compared on the way are its first. */
static bool insert(struct memo_store *store, const uintptr_t *words, uint32_t context,
                   struct ledger_stack *stack, const struct unwound_stack *unwound)
{
    struct memo_link key = {(uintptr_t)words, words[RETURN_ADDRESS_WORD], context, 0};
    uint32_t known = 0;
    struct memo_link *link = find_place(store, words, &key, &known);
    uint32_t count = unwound->slot_count - known;
    size_t size = memo_size(count);
    if (!link || known > unwound->slot_count || store->arena_used + size > store->arena_size)
        return false;
    struct memo *memo = (struct memo *)(store->arena + store->arena_used);
    memo->stack = stack;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t offset = unwound->slots[known + i];
        memo->checks[i] = (struct memo_check){words[offset], offset};
    }
    memo->checks[count] = (struct memo_check){~words[RETURN_ADDRESS_WORD], RETURN_ADDRESS_WORD};
    key.memo = store->arena_used;
    *link = key;
    store->arena_used += (uint32_t)size;
    store->link_count++;
    return true;
}

SELDOM void memo_consider(struct memo_store *store, const uintptr_t *words, uint32_t context,
                          struct ledger_stack *stack, const struct unwound_stack *unwound)
{
    if (!unwound->slots_are_lasting)
        return;
    uint16_t *sightings =
        &store->sightings[mix(stack->self ^ (uintptr_t)words) % COUNT_OF(store->sightings)];
    unsigned seen = ++*sightings;
    if (seen < 2U << store->overflows || (seen & (seen - 1)))
        return;
    if (make_room(store, unwound->slot_count) && insert(store, words, context, stack, unwound))
        *sightings = 0;
}
