#include "stacks/stack_memo.h"

#include <sys/mman.h>

enum {
    FIRST_ARENA = 32 << 10,
    LAST_ARENA = 8 << 20,
    ARENA_BYTES_PER_LINK = 64,
    MAX_BACKOFF = 8,
};

static inline struct memo_link *find_link(const struct memo_store *store, uintptr_t from,
                                          uintptr_t value, uint32_t context)
{
    for (uint64_t i = (from + (value << 13) + context) * UINT64_C(0x9e3779b97f4a7c15) >> 40;; i++) {
        struct memo_link *link = &store->links[i & store->link_mask];
        if (LIKELY(link->from == from && link->value == value && link->context == context) ||
            !link->memo)
            return link;
    }
}

static inline struct memo *memo_at(const struct memo_store *store, uint32_t offset)
{
    return (struct memo *)(store->arena + offset);
}

static inline bool passes(const struct memo_check *check, const uintptr_t *words)
{
    return words[check->offset] == check->value;
}

/* Most of a call's cost is here, so for speed this does not track which check failed. */
static inline bool all_pass(const struct memo *memo, size_t count, const uintptr_t *words)
{
    const struct memo_check *check = memo->checks, *last = check + count;
    for (; check + 6 <= last; check += 6) {
#pragma GCC unroll 6
        for (size_t i = 0; i < 6; i++)
            if (UNLIKELY(!passes(check + i, words)))
                return false;
    }
    while (check < last && LIKELY(passes(check, words)))
        check++;
    return check == last;
}

/* Returns the first check that fails, or NULL. A word that can no longer be read fails. */
static const struct memo_check *first_difference(const struct memo *memo, const uintptr_t *words,
                                                 uintptr_t *readable_page)
{
    for (const struct memo_check *check = memo->checks + memo->known;
         check < memo->checks + memo->count; check++)
        if ((memo->is_off_stack && !unwinder_can_read(words + check->offset, readable_page)) ||
            !passes(check, words))
            return check;
    return NULL;
}

static NOINLINE struct memo *descend(const struct memo_store *store, struct memo *memo,
                                     const uintptr_t *words, uint32_t context)
{
    uintptr_t page = unwinder_first_page(words);
    for (const struct memo_check *difference;
         (difference = first_difference(memo, words, &page));) {
        if (memo->is_off_stack && !unwinder_can_read(words + difference->offset, &page))
            return NULL;
        uint32_t next =
            find_link(store, (uintptr_t)difference, words[difference->offset], context)->memo;
        if (!next)
            return NULL;
        memo = memo_at(store, next);
    }
    return memo;
}

static inline struct memo_forks *forks_of(const struct memo_store *store, const struct memo *root)
{
    return (struct memo_forks *)(store->arena + root->forks);
}

static NOINLINE struct memo *recall_from_tree(const struct memo_store *store, struct memo *root,
                                              const uintptr_t *words, uint32_t context)
{
    const struct memo_forks *forks = forks_of(store, root);
    /*
     * A guess reads words out of order, so they might lie beyond the end of a fiber's stack. Guess
     * only on the thread's own stack.
     */
    if (!unwinder_is_own_stack(words, words + forks->farthest))
        return descend(store, root, words, context);
    uint64_t hash = root->root;
    for (size_t i = 0; i < forks->count; i++)
        hash = (hash << 9 | hash >> 55) + words[forks->offsets[i]];
    uint32_t *guess = &store->guesses[mix(mix(hash)) & store->link_mask];
    struct memo *memo = memo_at(store, *guess);
    if (LIKELY(*guess && memo->root == root->root && all_pass(root, memo->shared, words) &&
               all_pass(memo, memo->count, words)))
        return memo;
    memo = descend(store, root, words, context);
    if (memo)
        *guess = (uint32_t)((const char *)memo - store->arena);
    return memo;
}

struct memo *memo_recall(const struct memo_store *store, const uintptr_t *words, uint32_t context)
{
    if (UNLIKELY(!store->links || store->unloads != LOAD(image_unloads)))
        return NULL;
    uint32_t first = find_link(store, (uintptr_t)words, words[RETURN_ADDRESS_WORD], context)->memo;
    struct memo *root = memo_at(store, first);
    if (UNLIKELY(!first))
        return NULL;
    if (UNLIKELY(root->is_off_stack))
        return descend(store, root, words, context);
    if (root->forks)
        return recall_from_tree(store, root, words, context);
    return LIKELY(all_pass(root, root->count, words)) ? root : NULL;
}

/* The bytes that a new memo may need, including a memo_forks in case its root has none yet. */
static size_t most_needed(size_t check_count)
{
    return sizeof(struct memo) + check_count * sizeof(struct memo_check) +
           sizeof(struct memo_forks) + 2 * sizeof(uintptr_t);
}

static uint32_t take(struct memo_store *store, size_t size)
{
    uint32_t offset = store->arena_used;
    store->arena_used += (uint32_t)(size + 7) & ~7U;
    return offset;
}

static size_t store_bytes(uint32_t arena_size)
{
    return arena_size +
           arena_size / ARENA_BYTES_PER_LINK * (sizeof(struct memo_link) + sizeof(uint32_t));
}

static bool start_afresh(struct memo_store *store, uint32_t arena_size)
{
    if (store->arena)
        munmap(store->arena, store_bytes(store->arena_size));
    store->arena = memory_map(store_bytes(arena_size));
    store->links = store->arena ? (struct memo_link *)(store->arena + arena_size) : NULL;
    store->link_mask = arena_size / ARENA_BYTES_PER_LINK - 1;
    store->guesses = store->links ? (uint32_t *)(store->links + store->link_mask + 1) : NULL;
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
    if (store->arena_used + most_needed(slot_count) <= store->arena_size &&
        store->link_count < store->link_mask / 2)
        return true;
    if (store->arena_size < LAST_ARENA)
        return start_afresh(store, 4 * store->arena_size);
    /*
     * More stacks recur than fit. Require more sightings of each, rather than keep relearning them.
     */
    store->overflows += store->overflows < MAX_BACKOFF;
    return start_afresh(store, LAST_ARENA);
}

static void add_fork(struct memo_store *store, struct memo *root, uint32_t index, uint32_t offset)
{
    if (!root->forks) {
        root->forks = take(store, sizeof(struct memo_forks));
        forks_of(store, root)->shared = index;
    }
    struct memo_forks *forks = forks_of(store, root);
    forks->shared = index < forks->shared ? index : forks->shared;
    for (size_t i = 0; i < forks->count; i++)
        if (forks->offsets[i] == offset)
            return;
    if (forks->count == MOST_FORKS || offset > UINT16_MAX)
        return;
    forks->offsets[forks->count++] = (uint16_t)offset;
    forks->farthest = offset > forks->farthest ? (uint16_t)offset : forks->farthest;
}

/*
 * Follows the tree as descend does, and notes in *place how far it got. Returns the unused link
 * where the new memo belongs, or NULL.
 */
static struct memo_link *find_place(struct memo_store *store, const uintptr_t *words,
                                    struct memo_link *key, struct memo *place)
{
    for (uintptr_t page = unwinder_first_page(words);;) {
        struct memo_link *link = find_link(store, key->from, key->value, key->context);
        if (!link->memo)
            return link;
        const struct memo *memo = memo_at(store, link->memo);
        const struct memo_check *difference = first_difference(memo, words, &page);
        if (!difference || !unwinder_can_read(words + difference->offset, &page))
            return NULL;
        place->root = memo->root;
        struct memo *root = memo_at(store, memo->root);
        place->known = (uint16_t)(memo->shared + (difference - memo->checks) + 1);
        add_fork(store, root, place->known - 1U, difference->offset);
        place->shared = (uint16_t)forks_of(store, root)->shared;
        key->from = (uintptr_t)difference;
        key->value = words[difference->offset];
    }
}

/*
 * The unwinder reads the same slots for as long as it finds the same values. So the checks that
 * passed on the way through the tree are also the first checks of the new stack.
 */
static bool insert(struct memo_store *store, const uintptr_t *words, uint32_t context,
                   struct ledger_stack *stack, const struct unwound_stack *unwound)
{
    struct memo_link key = {(uintptr_t)words, words[RETURN_ADDRESS_WORD], context, 0};
    struct memo place = {.stack = stack,
                         .count = (uint16_t)unwound->slot_count,
                         .is_in_script =
                             stack->flags & (STACK_IN_PYTHON | STACK_IN_JAVA | STACK_IN_MONO),
                         .is_off_stack = !unwinder_is_own_stack(words, words)};
    if (store->arena_used + most_needed(place.count) > store->arena_size)
        return false;
    struct memo_link *link = find_place(store, words, &key, &place);
    if (!link || place.known > place.count)
        return false;
    place.known -= place.shared;
    place.count -= place.shared;
    key.memo = take(store, sizeof place + place.count * sizeof *place.checks);
    place.root = place.root ? place.root : key.memo;
    struct memo *memo = memo_at(store, key.memo);
    *memo = place;
    const uint32_t *slots = unwound->slots + place.shared;
    for (uint32_t i = 0; i < place.count; i++)
        memo->checks[i] = (struct memo_check){words[slots[i]], slots[i]};
    *link = key;
    store->link_count++;
    return true;
}

NOINLINE void memo_consider(struct memo_store *store, const uintptr_t *words, uint32_t context,
                            struct ledger_stack *stack, const struct unwound_stack *unwound)
{
    if (!unwound->can_be_remembered)
        return;
    uint16_t *sightings =
        &store->sightings[mix(stack->self ^ (uintptr_t)words) % COUNT_OF(store->sightings)];
    unsigned seen = ++*sightings;
    if (seen < 2U << store->overflows || (seen & (seen - 1)))
        return;
    if (make_room(store, unwound->slot_count) && insert(store, words, context, stack, unwound))
        *sightings = 0;
}
