#include "diagnose/call_patterns.h"

enum {
    MAX_TREE_DEPTH = 80
};

/* An optimiser may copy a call, so stacks with the same lines share their sums. */
static struct stack_totals *sums_of(struct call_patterns *patterns, ledger_ref ref)
{
    const struct stack *stack = stack_resolve(patterns->recording, ref);
    return map_value(&patterns->by_stack, stack ? stack->key : 0, 1, sizeof(struct stack_totals));
}

const struct stack_totals *call_patterns_totals(struct call_patterns *patterns, ledger_ref stack)
{
    if (*map_slot(&patterns->by_stack, stack, 0))
        return *map_slot(&patterns->by_stack, stack, 0);
    struct stack_totals *totals = map_value(&patterns->by_stack, stack, 0, sizeof *totals);
    *totals = *sums_of(patterns, stack);
    totals->object = stacks_object(patterns->recording, stack);
    totals->ends = hand_overs_read(patterns->recording, stack, &patterns->taken_addresses);
    return totals;
}

static uint64_t acquires_of(const struct call_pattern *pattern)
{
    uint64_t sum = 0;
    FOR_EACH(entry, pattern->entries)
        sum += entry->role == ROLE_RELEASE ? 0 : hash_number(entry->stack, entry->count);
    return sum;
}

pattern_list *call_patterns_balanced_of_site(struct call_patterns *patterns,
                                             const struct call_pattern *pattern)
{
    return map_value(&patterns->by_acquires,
                     pattern->entries.count ? pattern->entries.items[0].stack : 0, 1,
                     sizeof(pattern_list));
}

const struct call_pattern *call_patterns_balanced_match(struct call_patterns *patterns,
                                                        const struct call_pattern *pattern,
                                                        bool *is_alone)
{
    *is_alone = call_patterns_balanced_of_site(patterns, pattern)->count == 1;
    return *map_slot(&patterns->by_acquires, acquires_of(pattern), 0);
}

static void add_pattern(struct call_patterns *patterns, struct call_pattern *pattern)
{
    APPEND(patterns->all, pattern);
    uint64_t mark = hash_number(1, patterns->all.count);
    FOR_EACH(entry, pattern->entries) {
        struct stack_totals *totals = sums_of(patterns, entry->stack);
        totals->of_all += mark * entry->count;
        totals->of_balanced += pattern->references ? 0 : mark * entry->count;
        if (totals->latest == pattern)
            continue;
        totals->latest = pattern;
        totals->pattern_count++;
        totals->balanced_pattern_count += !pattern->references;
    }
    if (pattern->references)
        return;
    pattern_list *of_site = call_patterns_balanced_of_site(patterns, pattern);
    APPEND(*of_site, pattern);
    void **match = map_slot(&patterns->by_acquires, acquires_of(pattern), 0);
    *match = *match ? *match : pattern;
}

/*
 * The ledger stores a handle's last release as a step of its own, straight after the create. If the
 * same stack made earlier releases too, they are merged into that entry.
 */
static void add_step(struct call_pattern *pattern, const struct ledger_step *step)
{
    struct pattern_entry *last_release =
        pattern->entries.count > 1 ? &pattern->entries.items[1] : NULL;
    if (last_release && last_release->stack == step->stack && last_release->role == step->role)
        last_release->count += step->count;
    else
        APPEND(pattern->entries,
               (struct pattern_entry){step->role, step->stack, .count = step->count});
}

void call_patterns_add_balanced(struct call_patterns *patterns)
{
    const struct ledger_file *file = patterns->recording->file;
    FOR_EACH(ref, file->records[LEDGER_PATTERN]) {
        const struct ledger_pattern *record = ledger_get(file, *ref, LEDGER_PATTERN);
        if (record->purpose != PATTERN_BALANCED)
            continue;
        struct call_pattern *pattern = pool_allocate(1, sizeof *pattern);
        for (const struct ledger_step *step = record->steps;
             step < record->steps + record->step_count; step++)
            if (step->role < ROLE_LEND)
                add_step(pattern, step);
        add_pattern(patterns, pattern);
    }
}

static void push(struct call_patterns *patterns, size_t *count, struct pattern_entry entry)
{
    if (*count == patterns->scratch_size) {
        patterns->scratch = list_grow(patterns->scratch, patterns->scratch_size, sizeof entry);
        patterns->scratch_size = patterns->scratch_size ? 2 * patterns->scratch_size : 1;
    }
    patterns->scratch[(*count)++] = entry;
}

static void collect(struct call_patterns *patterns, ledger_ref ref, unsigned depth, size_t *count,
                    const char **name, ledger_ref *lender)
{
    struct ledger_file *file = patterns->recording->file;
    const struct ledger_entry *entry = depth < MAX_TREE_DEPTH ? ledger_take_entry(file, ref) : NULL;
    if (!entry)
        return;
    enum ledger_role role = entry->head.tag;
    if (role == ROLE_NAME)
        *name = ledger_text(file, entry->first);
    if (role == ROLE_LEND)
        *lender = entry->key;
    if ((role == ROLE_RETAIN || role == ROLE_RELEASE) && entry->count)
        push(patterns, count,
             (struct pattern_entry){role, entry->key, entry->count, entry->first, entry->last});
    collect(patterns, entry->child[0], depth + 1, count, name, lender);
    collect(patterns, entry->child[1], depth + 1, count, name, lender);
}

static int compare_by_time(const void *left_entry, const void *right_entry)
{
    const struct pattern_entry *left = left_entry, *right = right_entry;
    return left->first != right->first ? ORDER(left->first, right->first)
                                       : ORDER(left->role, right->role);
}

struct call_pattern *call_patterns_add_owned(struct call_patterns *patterns,
                                             const struct ledger_handle *handle, ledger_ref created,
                                             const char **name)
{
    size_t count = 0;
    push(patterns, &count, (struct pattern_entry){ROLE_CREATE, created, 1, 0, 0});
    ledger_ref lender = 0;
    collect(patterns, handle->history, 0, &count, name, &lender);
    if (count > 2)
        qsort(patterns->scratch, count, sizeof *patterns->scratch, compare_by_time);

    uint64_t signature = 0;
    for (size_t i = 0; i < count; i++)
        signature = hash_number(hash_number(signature, patterns->scratch[i].stack),
                                patterns->scratch[i].count);
    void **slot = map_slot(&patterns->by_signature, signature, handle->count);
    if (!*slot) {
        struct call_pattern *pattern = *slot = pool_allocate(1, sizeof *pattern);
        pattern->references = handle->count;
        pattern->lender = lender;
        for (size_t i = 0; i < count; i++)
            APPEND(pattern->entries, patterns->scratch[i]);
        add_pattern(patterns, pattern);
    }
    return *slot;
}
