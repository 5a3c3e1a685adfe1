#include "diagnose/held.h"

#include "base/text.h"
#include "diagnose/blame.h"
#include "diagnose/sites.h"
#include "symbols/stacks.h"

enum {
    MAX_GENERATIONS = 16,
    MAX_NAMES = 5,
    /* Acquire and release pairs to weigh for one ledger: a few seconds' work. */
    BLAME_BUDGET = 2000000,
};

/* Handles of one type, site and life. */
struct group {
    struct tally *site;
    struct life *life;
    uint64_t count;
    uint64_t bytes;
    uint64_t completed;
    bool was_awaited;
    bool ended_with_parent;
    ledger_ref last_parent;
    ref_list parents;
    text_list names;
    struct finding *finding;
};

struct survey {
    struct recording *recording;
    const struct options *options;
    struct lives lives;
    struct map_entry *by_key;
    struct map_entry *seen_parents;
    struct map_entry *pinned;
    struct map_entry *charted;  /* the sites whose timelines each finding has */
    struct map_entry *by_stack; /* findings, by the keys of the calls that acquired their handles */
    LIST(struct group *) groups;
};

static struct group *group_for(struct survey *survey, const struct ledger_handle *handle,
                               const char **name)
{
    struct tally *site = recording_tally(survey->recording, handle->gauge);
    if (!site || site->gauge->head.tag != handle->head.tag ||
        !ledger_get(survey->recording->file, site->gauge->stack, LEDGER_STACK))
        return NULL;
    struct life *life = lives_add_owned(&survey->lives, handle, site->gauge->stack, name);
    void **slot = map_slot(&survey->by_key, (uintptr_t)life, handle->gauge);
    if (!*slot) {
        struct group *group = *slot = pool_allocate(1, sizeof *group);
        *group = (struct group){.site = site, .life = life};
        APPEND(survey->groups, group);
    }
    return *slot;
}

static void add_to_group(struct survey *survey, struct group *group,
                         const struct ledger_handle *handle)
{
    const struct ledger_handle *parent =
        handle->flags & HANDLE_HOLDS_PARENT
            ? ledger_get(survey->recording->file, handle->parent, LEDGER_HANDLE)
            : NULL;
    group->count++;
    if (group->site->type->flags & TYPE_IS_SIZED)
        group->bytes += handle->extent.bytes;
    group->completed += (uint64_t)ledger_handle_is_complete(
        handle, handle->flags, parent ? parent->extent.finishes.done : 0);
    group->was_awaited |= (handle->flags & HANDLE_COMPLETE) != 0;
    group->ended_with_parent |= (handle->flags & HANDLE_ORPHANED) != 0;
    if (!parent || group->last_parent == handle->parent)
        return;
    group->last_parent = handle->parent;
    if (map_add(&survey->seen_parents, (uintptr_t)group, handle->parent))
        APPEND(group->parents, handle->parent);
}

static void gather(struct survey *survey)
{
    struct recording *recording = survey->recording;
    /* Most handles have no history, so their gauge alone gives their group. */
    struct group **plain = allocate(recording->file->units / 2 + 1, sizeof(struct group *));
    FOR_EACH(ref, recording->file->records[LEDGER_HANDLE]) {
        const struct ledger_handle *handle = ledger_get(recording->file, *ref, LEDGER_HANDLE);
        if (!handle->count || handle->checkpoint < survey->options->checkpoint)
            continue;
        bool is_plain =
            !handle->history && ledger_get(recording->file, handle->gauge, LEDGER_GAUGE);
        const char *name = NULL;
        struct group *group = is_plain ? plain[handle->gauge / 2] : NULL;
        if (!group)
            group = group_for(survey, handle, &name);
        if (!group) {
            recording->unreadable++;
            continue;
        }
        if (is_plain)
            plain[handle->gauge / 2] = group;
        group->site->live++;
        /* A refused release is reported as early, or as the leak of the children behind it. */
        if (handle->flags & (HANDLE_IGNORED | HANDLE_REFUSED))
            continue;
        add_to_group(survey, group, handle);
        if (name && group->names.count < MAX_NAMES)
            APPEND(group->names, pool_text(name));
    }
    free(plain);
}

static void pin_ancestors(struct survey *survey, struct finding *finding, ledger_ref ref)
{
    struct recording *recording = survey->recording;
    for (int i = 0; i < MAX_GENERATIONS; i++) {
        const struct ledger_handle *parent = ledger_get(recording->file, ref, LEDGER_HANDLE);
        const struct handle_type *type =
            parent ? recording_type(recording, parent->head.tag) : NULL;
        if (!type || !map_add(&survey->pinned, (uintptr_t)finding, ref))
            return;
        /* A parent that the program never released is a leak of its own. */
        if (!parent->count || (parent->flags & HANDLE_REFUSED)) {
            finding_pin(finding, type->name, 1);
            if (type->flags & TYPE_IS_CHILDREN_FIRST)
                finding_relate(finding, RELATION_PARENT_DESTROYED,
                               stack_resolve(recording, parent->last_release));
        }
        ref = parent->flags & HANDLE_HOLDS_PARENT ? parent->parent : 0;
    }
}

static void report_act(struct survey *survey, struct group *group, const struct act *act)
{
    struct recording *recording = survey->recording;
    const struct blame *blame = group->life->blame;
    const struct process *process = recording->process;
    const struct stack *stack = stack_resolve(recording, act->stack);
    if (!stack) {
        recording->unreadable++;
        return;
    }
    /* One leak is reported once, at the highest layer. */
    struct finding *upper =
        stack->upper_key ? *map_slot(&survey->by_stack, stack->upper_key, 0) : NULL;
    if (upper) {
        finding_pin(upper, group->site->type->name, group->count);
        return;
    }
    enum finding_kind kind =
        (process->end == END_EXIT || survey->options->is_mid_run) && !process->is_incomplete
            ? KIND_LEAK
            : KIND_LIVE;
    struct finding *finding =
        report_add(recording->report, process, kind, group->site->type, stack, group->count);
    const struct stack *created = stack_resolve(recording, group->site->gauge->stack);
    *map_slot(&survey->by_stack, stack->key, 0) = finding;
    if (created)
        *map_slot(&survey->by_stack, created->key, 0) = finding;
    /* Two missing releases on one handle are two findings, but its bytes count once. */
    if (!group->finding)
        finding->bytes += group->bytes;
    group->finding = finding;
    finding->completed += group->completed;
    finding->was_awaited |= group->was_awaited;
    finding->ended_with_parent |= group->ended_with_parent;
    finding->is_retain = act->role == ROLE_RETAIN;
    if (!finding->history.count)
        finding->history = blame->history;
    FOR_EACH(suspect, blame->suspects) {
        const struct stack *other = stack_resolve(recording, (*suspect)->stack);
        if (other && other->key != stack->key)
            finding_relate(finding, RELATION_SUSPECT, other);
    }
    if (finding->is_retain)
        finding_relate(finding, RELATION_CREATED, created);
    FOR_EACH(name, group->names)
        if (finding->names.count < MAX_NAMES)
            APPEND(finding->names, *name);
    FOR_EACH(parent, group->parents)
        pin_ancestors(survey, finding, *parent);

    if (map_add(&survey->charted, (uintptr_t)finding, (uintptr_t)group->site))
        diagnose_add_site(recording, finding, group->site);
}

static void report_layer(struct survey *survey, bool is_lower)
{
    FOR_EACH(item, survey->groups) {
        const struct blame *blame = (*item)->life->blame;
        for (size_t i = 0; (*item)->count && i < blame->unmatched.count; i++) {
            const struct stack *stack =
                stack_resolve(survey->recording, blame->unmatched.items[i]->stack);
            if ((stack && stack->upper_key) == is_lower)
                report_act(survey, *item, blame->unmatched.items[i]);
        }
    }
}

void diagnose_held(struct recording *recording, const struct options *options)
{
    struct survey survey = {recording, options, .lives = {.recording = recording}};
    bool needs_blame = false;
    FOR_EACH(ref, recording->file->records[LEDGER_HANDLE]) {
        const struct ledger_handle *handle = ledger_get(recording->file, *ref, LEDGER_HANDLE);
        needs_blame |= handle->count && handle->history;
    }
    if (needs_blame)
        lives_add_balanced(&survey.lives);
    gather(&survey);
    int64_t budget = BLAME_BUDGET;
    FOR_EACH(group, survey.groups)
        if ((*group)->count && !(*group)->life->blame)
            (*group)->life->blame = blame_life(&survey.lives, (*group)->life, &budget);
    report_layer(&survey, false);
    report_layer(&survey, true);
}
