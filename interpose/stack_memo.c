#include "stack_memo.h"

#include "api.h"
#include "image.h"
#include "option_table.h"
#include "unwinder.h"

#include <sys/mman.h>

enum {
    FIRST_ARENA = 32 << 10,
    LAST_ARENA = 8 << 20,
    ARENA_BYTES_PER_LINK = 32,
    MAX_BACKOFF = 8,
    /* The return address, a realigned frame's copy of it, and the six callee-saved registers */
    PUSHED_WORDS = 8,
    MAX_CHECKS = 4 * MAX_STACK_DEPTH,
};

/* The words that decide one stack, as offsets from the call's words. */
struct checks {
    uint32_t count;
    uint32_t offsets[MAX_CHECKS];
    uint32_t path_count;
    uint32_t path[MAX_CHECKS];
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

struct survey {
    const uintptr_t *words;
    const uintptr_t *addresses;
    size_t count;
    size_t matched;
    bool is_complete;
    struct checks *checks;
    struct unwound_frame inner;
    /* Where the inner frame's frame pointer may have been saved. */
    const uintptr_t *saves[PUSHED_WORDS];
    size_t save_count;
};

static bool add_check(struct survey *survey, const uintptr_t *slot)
{
    struct checks *checks = survey->checks;
    if (slot < survey->words || slot - survey->words > UINT32_MAX || checks->count == MAX_CHECKS)
        return false;
    checks->offsets[checks->count++] = (uint32_t)(slot - survey->words);
    return true;
}

static size_t find_copies(const struct unwound_frame *frame, const uintptr_t *top, uintptr_t value,
                          const uintptr_t **copies)
{
    size_t count = 0;
    for (const uintptr_t *slot = top - 1;
         slot >= top - PUSHED_WORDS && (uintptr_t)slot >= frame->stack_pointer; slot--)
        if (*slot == value)
            copies[count++] = slot;
    return count;
}

/* Adds the words that led from the inner frame to this one. */
static bool survey_step(struct survey *survey, const struct unwound_frame *frame)
{
    const struct unwound_frame *inner = &survey->inner;
    const uintptr_t *top = (const uintptr_t *)frame->stack_pointer;
    const uintptr_t *base = (const uintptr_t *)inner->frame_pointer;
    if (frame->interrupted || frame->stack_pointer <= inner->stack_pointer ||
        top[-1] != frame->address)
        return false;

    /* A frame pointer that points into its own frame may be what gives that frame its size. */
    bool is_anchored = (uintptr_t)base >= inner->stack_pointer && base < top &&
                       (uintptr_t)base % sizeof *base == 0 && *base == frame->frame_pointer;
    if (is_anchored) {
        /* A realigned frame keeps its caller's stack pointer just below its base. */
        const uintptr_t *links[PUSHED_WORDS];
        size_t link_count = base == top - 2 ? 0 : find_copies(inner, base, (uintptr_t)top, links);
        if (!survey->save_count || (base != top - 2 && !link_count))
            return false;
        for (size_t i = 0; i < survey->save_count; i++)
            if (!add_check(survey, survey->saves[i]))
                return false;
        for (size_t i = 0; i < link_count; i++)
            if (!add_check(survey, links[i]))
                return false;
        survey->saves[0] = base;
        survey->save_count = 1;
    } else if (frame->frame_pointer != inner->frame_pointer) {
        survey->save_count = find_copies(inner, top, frame->frame_pointer, survey->saves);
    }
    return add_check(survey, top - 1);
}

static bool survey_frame(const struct unwound_frame *frame, void *data)
{
    struct survey *survey = data;
    if (frame->stack_pointer < (uintptr_t)(survey->words + FIRST_STACK_WORD) && !survey->matched)
        return true;
    if (survey->matched == survey->count || frame->address != survey->addresses[survey->matched])
        return survey->is_complete = false;
    if (survey->matched && !survey_step(survey, frame))
        return survey->is_complete = false;
    survey->inner = *frame;
    survey->is_complete = ++survey->matched == survey->count;
    return !survey->is_complete;
}

static bool survey_stack(struct checks *checks, const uintptr_t *words, const uintptr_t *addresses,
                         size_t count)
{
    struct survey survey = {.words = words,
                            .addresses = addresses,
                            .count = count,
                            .checks = checks,
                            .saves = {&words[FRAME_POINTER_WORD]},
                            .save_count = 1};
    checks->count = 0;
    unwinder_walk(survey_frame, &survey);
    return survey.is_complete;
}

static size_t memo_size(size_t check_count)
{
    return (sizeof(struct memo) + (check_count + 1) * sizeof(struct memo_check) + 7) & ~(size_t)7;
}

static size_t store_bytes(uint32_t arena_size)
{
    return arena_size + arena_size / ARENA_BYTES_PER_LINK * sizeof(struct memo_link) +
           sizeof(struct checks);
}

static struct checks *scratch_of(const struct memo_store *store)
{
    return (struct checks *)(store->links + store->link_mask + 1);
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

static bool make_room(struct memo_store *store, size_t frame_count)
{
    if (!store->arena || store->unloads != LOAD(image_unloads))
        return start_afresh(store, FIRST_ARENA);
    if (store->arena_used + memo_size(4 * frame_count) <= store->arena_size &&
        store->link_count < store->link_mask / 2)
        return true;
    if (store->arena_size < LAST_ARENA)
        return start_afresh(store, 4 * store->arena_size);
    /* More stacks come back than fit, so be choosier rather than learn them over and over. */
    store->overflows += store->overflows < MAX_BACKOFF;
    return start_afresh(store, LAST_ARENA);
}

/* Follows the tree as memo_recall does, noting the words compared. Returns the missing link. */
static struct memo_link *find_place(struct memo_store *store, const uintptr_t *words,
                                    struct memo_link *key)
{
    struct checks *checks = scratch_of(store);
    checks->path_count = 0;
    for (;;) {
        struct memo_link *link = find_link(store, key->from, key->value, key->context);
        if (!link->memo)
            return link;
        const struct memo *memo = (const struct memo *)(store->arena + link->memo);
        const struct memo_check *difference = first_difference(memo, words);
        if (is_end(difference) || checks->path_count + (difference - memo->checks) >= MAX_CHECKS)
            return NULL;
        for (const struct memo_check *check = memo->checks; check <= difference; check++)
            checks->path[checks->path_count++] = check->offset;
        key->from = (uintptr_t)difference;
        key->value = words[difference->offset];
    }
}

static bool insert(struct memo_store *store, const uintptr_t *words, uint32_t context,
                   struct ledger_stack *stack)
{
    struct memo_link key = {(uintptr_t)words, words[RETURN_ADDRESS_WORD], context, 0};
    struct memo_link *link = find_place(store, words, &key);
    const struct checks *checks = scratch_of(store);
    uint32_t known = 0;
    for (uint32_t i = 0; i < checks->path_count && known < checks->count; i++)
        known += checks->path[i] == checks->offsets[known];

    uint32_t count = checks->count - known;
    size_t size = memo_size(count);
    if (!link || store->arena_used + size > store->arena_size)
        return false;
    struct memo *memo = (struct memo *)(store->arena + store->arena_used);
    memo->stack = stack;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t offset = checks->offsets[known + i];
        memo->checks[i] = (struct memo_check){words[offset], offset};
    }
    memo->checks[count] = (struct memo_check){~words[RETURN_ADDRESS_WORD], RETURN_ADDRESS_WORD};
    key.memo = store->arena_used;
    *link = key;
    store->arena_used += (uint32_t)size;
    store->link_count++;
    return true;
}

void memo_consider(struct memo_store *store, const uintptr_t *words, uint32_t context,
                   struct ledger_stack *stack, const uintptr_t *addresses, size_t count)
{
    /* On aarch64 a return address lies at no fixed place in its frame. */
    if (BY_MACHINE(false, true))
        return;
    /* A stack that cannot be memorised is tried again less and less often. */
    uint16_t *sightings =
        &store->sightings[mix(stack->self ^ (uintptr_t)words) % COUNT_OF(store->sightings)];
    unsigned seen = ++*sightings;
    if (seen < 2U << store->overflows || (seen & (seen - 1)))
        return;
    if (make_room(store, count) && survey_stack(scratch_of(store), words, addresses, count) &&
        insert(store, words, context, stack))
        *sightings = 0;
}
