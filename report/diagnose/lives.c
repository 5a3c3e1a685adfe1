#include "diagnose/lives.h"

enum {
    MAX_TREE_DEPTH = 80
};

/* An optimiser copies calls, so stacks that read the same share their sums. */
static struct books *sums_of(struct lives *lives, ledger_ref ref)
{
    const struct stack *stack = stack_resolve(lives->recording, ref);
    return map_value(&lives->by_stack, stack ? stack->key : 0, 1, sizeof(struct books));
}

const struct books *lives_books(struct lives *lives, ledger_ref stack)
{
    if (*map_slot(&lives->by_stack, stack, 0))
        return *map_slot(&lives->by_stack, stack, 0);
    struct books *books = map_value(&lives->by_stack, stack, 0, sizeof *books);
    *books = *sums_of(lives, stack);
    books->object = stacks_object(lives->recording, stack);
    books->ends = hand_overs_read(lives->recording, stack, &lives->taken_addresses);
    return books;
}

static uint64_t acquires_of(const struct life *life)
{
    uint64_t sum = 0;
    FOR_EACH(act, life->acts)
        sum += act->role == ROLE_RELEASE ? 0 : hash_number(act->stack, act->count);
    return sum;
}

life_list *lives_balanced_of_site(struct lives *lives, const struct life *life)
{
    return map_value(&lives->by_acquires, life->acts.count ? life->acts.items[0].stack : 0, 1,
                     sizeof(life_list));
}

const struct life *lives_balanced_twin(struct lives *lives, const struct life *life, bool *is_alone)
{
    *is_alone = lives_balanced_of_site(lives, life)->count == 1;
    return *map_slot(&lives->by_acquires, acquires_of(life), 0);
}

static void add_life(struct lives *lives, struct life *life)
{
    APPEND(lives->all, life);
    uint64_t mark = hash_number(1, lives->all.count);
    FOR_EACH(act, life->acts) {
        struct books *books = sums_of(lives, act->stack);
        books->of_all += mark * act->count;
        books->of_balanced += life->references ? 0 : mark * act->count;
        if (books->latest == life)
            continue;
        books->latest = life;
        books->life_count++;
        books->balanced_life_count += !life->references;
    }
    if (life->references)
        return;
    life_list *of_site = lives_balanced_of_site(lives, life);
    APPEND(*of_site, life);
    void **twin = map_slot(&lives->by_acquires, acquires_of(life), 0);
    *twin = *twin ? *twin : life;
}

/* A pattern has the last release apart, though its stack may have made earlier ones too. */
static void add_step(struct life *life, const struct ledger_step *step)
{
    struct act *last_release = life->acts.count > 1 ? &life->acts.items[1] : NULL;
    if (last_release && last_release->stack == step->stack && last_release->role == step->role)
        last_release->count += step->count;
    else
        APPEND(life->acts, (struct act){step->role, step->stack, .count = step->count});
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
                add_step(life, step);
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
                    const char **name, ledger_ref *lender)
{
    struct ledger_file *file = lives->recording->file;
    const struct ledger_entry *entry = depth < MAX_TREE_DEPTH ? ledger_take_entry(file, ref) : NULL;
    if (!entry)
        return;
    enum ledger_role role = entry->head.tag;
    if (role == ROLE_NAME)
        *name = ledger_text(file, entry->first);
    if (role == ROLE_LEND)
        *lender = entry->key;
    if ((role == ROLE_RETAIN || role == ROLE_RELEASE) && entry->count)
        push(lives, count,
             (struct act){role, entry->key, entry->count, entry->first, entry->last, entry->level});
    collect(lives, entry->child[0], depth + 1, count, name, lender);
    collect(lives, entry->child[1], depth + 1, count, name, lender);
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
    push(lives, &count, (struct act){ROLE_CREATE, created, 1, .level = 1});
    ledger_ref lender = 0;
    collect(lives, handle->history, 0, &count, name, &lender);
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
        life->lender = lender;
        for (size_t i = 0; i < count; i++)
            APPEND(life->acts, lives->scratch[i]);
        add_life(lives, life);
    }
    return *slot;
}
