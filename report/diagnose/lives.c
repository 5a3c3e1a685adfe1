#include "diagnose/lives.h"

#include "symbols/stacks.h"

enum {
    MAX_TREE_DEPTH = 80
};

struct appearances *lives_of_stack(struct lives *lives, ledger_ref stack)
{
    return map_value(&lives->by_stack, stack, 0, sizeof(struct appearances));
}

static size_t *stacks_at_site(struct lives *lives, const struct stack *stack)
{
    return map_value(&lives->by_site, stack_site(stack)->place, 0, sizeof(size_t));
}

/* An optimiser that unrolls a loop gives one line several addresses, and so several stacks. */
static ledger_ref first_equal_stack(struct lives *lives, ledger_ref ref)
{
    const struct stack *stack = stack_resolve(lives->recording, ref);
    void **first = stack ? map_slot(&lives->by_key, stack->key, 0) : NULL;
    if (first && !*first) {
        *first = (void *)(uintptr_t)ref;
        ++*stacks_at_site(lives, stack);
    }
    return first ? (ledger_ref)(uintptr_t)*first : ref;
}

static void merge_equal_acts(struct lives *lives, struct life *life)
{
    struct map_entry *by_stack = NULL;
    size_t kept = 0;
    FOR_EACH(act, life->acts) {
        act->stack = first_equal_stack(lives, act->stack);
        struct act **earlier =
            life->acts.count > 2 ? (struct act **)map_slot(&by_stack, act->stack, act->role) : NULL;
        if (earlier && *earlier) {
            (*earlier)->count += act->count;
            (*earlier)->last = act->last > (*earlier)->last ? act->last : (*earlier)->last;
            continue;
        }
        if (earlier)
            *earlier = &life->acts.items[kept];
        life->acts.items[kept++] = *act;
    }
    life->acts.count = kept;
}

static void add_life(struct lives *lives, struct life *life)
{
    uint32_t number = (uint32_t)lives->all.count;
    merge_equal_acts(lives, life);
    APPEND(lives->all, life);
    FOR_EACH(act, life->acts) {
        struct appearances *seen = lives_of_stack(lives, act->stack);
        if (!seen->list.count || seen->list.items[seen->list.count - 1].life != number) {
            APPEND(seen->list, (struct appearance){number, 0});
            seen->in_balanced += !life->references;
        }
        seen->list.items[seen->list.count - 1].count += act->count;
    }
}

void lives_add_balanced(struct lives *lives)
{
    const struct ledger_file *file = lives->recording->file;
    FOR_EACH(ref, file->records[LEDGER_PATTERN]) {
        const struct ledger_pattern *pattern = ledger_get(file, *ref, LEDGER_PATTERN);
        if (pattern->purpose != PATTERN_BALANCED)
            continue;
        struct life *life = pool_allocate(1, sizeof *life);
        for (const struct ledger_step *step = pattern->steps;
             step < pattern->steps + pattern->step_count; step++)
            if (step->role < ROLE_LEND)
                APPEND(life->acts, (struct act){step->role, step->stack, .count = step->count});
        add_life(lives, life);
    }
}

static void push(struct lives *lives, size_t *count, struct act act)
{
    if (*count == lives->scratch_size) {
        lives->scratch = list_grow(lives->scratch, lives->scratch_size, sizeof act);
        lives->scratch_size = lives->scratch_size ? 2 * lives->scratch_size : 1;
    }
    lives->scratch[(*count)++] = act;
}

static void collect(struct lives *lives, ledger_ref ref, unsigned depth, size_t *count,
                    const char **name)
{
    struct ledger_file *file = lives->recording->file;
    const struct ledger_entry *entry = depth < MAX_TREE_DEPTH ? ledger_take_entry(file, ref) : NULL;
    if (!entry)
        return;
    enum ledger_role role = entry->head.tag;
    if (role == ROLE_NAME)
        *name = ledger_text(file, entry->first);
    if ((role == ROLE_RETAIN || role == ROLE_RELEASE) && entry->count)
        push(lives, count,
             (struct act){role, entry->key, entry->count, entry->first, entry->last, entry->level,
                          entry->thread});
    collect(lives, entry->child[0], depth + 1, count, name);
    collect(lives, entry->child[1], depth + 1, count, name);
}

static int compare_by_time(const void *left_act, const void *right_act)
{
    const struct act *left = left_act, *right = right_act;
    return left->first != right->first ? ORDER(left->first, right->first)
                                       : ORDER(left->role, right->role);
}

struct life *lives_add_owned(struct lives *lives, const struct ledger_handle *handle,
                             ledger_ref created, const char **name)
{
    size_t count = 0;
    push(lives, &count,
         (struct act){ROLE_CREATE, created, 1, .level = 1, .thread = handle->thread});
    collect(lives, handle->history, 0, &count, name);
    if (count > 2)
        qsort(lives->scratch, count, sizeof *lives->scratch, compare_by_time);

    uint64_t signature = 0;
    for (size_t i = 0; i < count; i++)
        signature =
            hash_number(hash_number(signature, lives->scratch[i].stack), lives->scratch[i].count);
    void **slot = map_slot(&lives->by_signature, signature, handle->count);
    if (!*slot) {
        struct life *life = *slot = pool_allocate(1, sizeof *life);
        life->references = handle->count;
        for (size_t i = 0; i < count; i++)
            APPEND(life->acts, lives->scratch[i]);
        add_life(lives, life);
    }
    return *slot;
}

bool lives_share_site(struct lives *lives, const struct stack *stack)
{
    return *stacks_at_site(lives, stack) > 1;
}
