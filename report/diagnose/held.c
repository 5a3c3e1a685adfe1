#include "diagnose/held.h"

#include "base/text.h"
#include "diagnose/amounts/moments.h"
#include "diagnose/amounts/sites.h"
#include "diagnose/blame.h"
#include "diagnose/bypassed.h"
#include "diagnose/evidence/why.h"
#include "diagnose/explain/second_run.h"
#include "diagnose/factories.h"
#include "diagnose/holders.h"
#include "diagnose/library_faults.h"
#include "diagnose/paths/surviving.h"
#include "diagnose/upper_references.h"
#include "model/apis.h"
#include "symbols/stacks.h"

enum {
    MAX_GENERATIONS = 16,
    MAX_NAMES = 5,
    LAST_RANK = 1024,
    MAX_CONTAINERS = 256,
    MOST_REFERENCES_KEPT = 999,
};

/* Handles with the same type, site and pattern, and the same result from the search for holders. */
struct group {
    struct tally *site;
    struct call_pattern *pattern;
    const struct ledger_handle *first;
    uint16_t found;
    enum bypassed_role role;
    size_t rank; /* the order of reporting: handles that may contain others come first */
    uint64_t count;
    uint64_t bytes;
    uint64_t completed;
    bool was_awaited;
    bool ended_with_parent;
    bool lacks_slots;
    sample_list samples;
    ledger_ref last_parent;
    ref_list parents;
    text_list names;
    struct finding *finding;
};

/* Objects of a higher runtime that are never destroyed, and so keep the handles inside them. */
struct container {
    const char *type;
    uint64_t count;
    struct finding *finding;
    struct map_entry *taken; /* how many of each type it has been found to hold */
};

/* The working state while the live handles of one ledger are turned into findings. */
struct survey {
    struct recording *recording;
    const struct options *options;
    struct call_patterns patterns;
    struct factories factories;
    struct map_entry *by_key;
    struct map_entry *seen_parents;
    struct map_entry *pinned;
    struct map_entry *roles;
    struct map_entry *why_totals;
    struct map_entry *charted;  /* the sites whose timelines each finding has */
    struct map_entry *by_stack; /* findings, by the keys of the calls that acquired their handles */
    LIST(struct group *) groups;
    LIST(struct container) containers;
};

static struct group *group_for(struct survey *survey, const struct ledger_handle *handle,
                               enum bypassed_role role, const char **name)
{
    struct tally *site = recording_tally(survey->recording, handle->gauge);
    if (!site || site->gauge->head.tag != handle->head.tag ||
        !ledger_get(survey->recording->file, site->gauge->stack, LEDGER_STACK))
        return NULL;
    struct call_pattern *pattern =
        call_patterns_add_owned(&survey->patterns, handle, site->gauge->stack, name);
    uint16_t found = handle->flags & HANDLE_UNSEARCHABLE;
    void **slot = map_slot(&survey->by_key, (uintptr_t)pattern,
                           (uint64_t)role << 48 | (uint64_t)found << 32 | handle->gauge);
    if (!*slot) {
        struct group *group = *slot = pool_allocate(1, sizeof *group);
        *group = (struct group){
            .site = site, .pattern = pattern, .first = handle, .found = found, .role = role};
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
    const struct ledger_node *sample = paths_sample_of(survey->recording, handle);
    if (sample)
        APPEND(group->samples, sample);
    group->lacks_slots |= paths_lack_slots(survey->recording, handle);
    second_run_note_handle(survey->recording, group->pattern, handle);
    group->count++;
    group->pattern->handles++;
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
        enum bypassed_role role = bypassed_role_of(&survey->roles, *ref);
        if (!group || group->found != (handle->flags & HANDLE_UNSEARCHABLE) || group->role != role)
            group = group_for(survey, handle, role, &name);
        if (!group) {
            recording->unreadable++;
            continue;
        }
        if (is_plain)
            plain[handle->gauge / 2] = group;
        group->site->live++;
        group->site->live_bytes +=
            group->site->type->flags & TYPE_IS_SIZED ? handle->extent.bytes : 0;
        group->site->lost += group->found == HANDLE_LOST;
        /*
         * If the driver refused a release because of the handle's children, that is reported
         * elsewhere: as an early release, or as the leak of those children.
         */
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
        /* A parent that the program never released is not a pin, but a leak of its own. */
        bool is_kept_for_child = finding->stack->bypassed_api &&
                                 bypassed_role_of(&survey->roles, ref) == BYPASSED_PARENT;
        if (is_kept_for_child && finding->kind != KIND_KEPT && !finding->blame.is_retain &&
            survey->containers.count < MAX_CONTAINERS)
            APPEND(survey->containers, (struct container){type->name, 1, finding, NULL});
        if (!parent->count || (parent->flags & HANDLE_REFUSED) || is_kept_for_child) {
            finding_pin(finding, type->name, 1);
            if (type->flags & TYPE_IS_CHILDREN_FIRST)
                finding_relate(finding, RELATION_PARENT_DESTROYED,
                               stack_resolve(recording, parent->last_release));
        }
        ref = parent->flags & HANDLE_HOLDS_PARENT ? parent->parent : 0;
    }
}

static bool is_inside_runtime(const struct survey *survey, const struct group *group,
                              const struct stack *stack)
{
    /* Only the create belongs to the runtime's object; a retain was made for the program. */
    if (stack->bypassed_api)
        return stack == stack_resolve(survey->recording, group->site->gauge->stack) &&
               !bypassed_is_unpooled(survey->recording, group->site->type);
    return survey->recording->process->ledger_version > 1 && stack->site > 0 &&
           apis_fact(API_HELP_BENEATH, stack->api, group->site->type->name);
}

static struct finding *find_container(struct survey *survey, const struct group *group)
{
    const char *type = group->site->type->name;
    FOR_EACH(container, survey->containers) {
        const char *pair = pool_format("%s:%s", container->type, type);
        uint64_t *taken = map_value(&container->taken, hash_text(0, type), 0, sizeof *taken);
        if (apis_fact(API_CACHES, NULL, pair) ||
            (apis_fact(API_HOLDS, NULL, pair) && *taken + group->count <= container->count)) {
            *taken += group->count;
            return container->finding;
        }
    }
    return NULL;
}

static struct finding *find_leaked_pool(struct survey *survey, const struct group *group)
{
    struct recording *recording = survey->recording;
    const struct ledger_handle *pool =
        group->site->type->flags & TYPE_IS_ENDS_WITH_PARENT
            ? ledger_get(recording->file, group->first->parent, LEDGER_HANDLE)
            : NULL;
    const struct tally *site = pool && pool->count ? recording_tally(recording, pool->gauge) : NULL;
    const struct stack *made = site ? stack_resolve(recording, site->gauge->stack) : NULL;
    struct finding *finding = made ? *map_slot(&survey->by_stack, made->key, 0) : NULL;
    /*
     * If the pool is still in use, the handles taken from it may be what grows, so they keep a
     * finding of their own.
     */
    return finding && finding->kind != KIND_LIVE && !survey->options->is_mid_run ? finding : NULL;
}

/*
 * Returns the finding of a higher handle that keeps this group's handles alive, or NULL. They then
 * become its pins, so that one leak is reported once, at the highest layer.
 */
static struct finding *find_upper(struct survey *survey, const struct group *group,
                                  const struct stack *stack)
{
    struct recording *recording = survey->recording;
    struct finding *upper = stack->upper_key ? *map_slot(&survey->by_stack, stack->upper_key, 0)
                                             : find_leaked_pool(survey, group);
    const struct ledger_gauge *gauge = group->site->gauge;
    bool is_in_handle = group->found == HANDLE_HELD && gauge->holder_kind == HOLDER_HANDLE &&
                        !stack->is_users && stack->maker && stack->maker->is_foreign;
    const struct tally *holder =
        !upper && is_in_handle ? recording_tally(recording, (ledger_ref)gauge->holder) : NULL;
    const struct stack *made = holder ? stack_resolve(recording, holder->gauge->stack) : NULL;
    if (made)
        upper = *map_slot(&survey->by_stack, made->key, 0);
    return upper || !is_inside_runtime(survey, group, stack) ? upper
                                                             : find_container(survey, group);
}

/* Registers the finding, so that find_upper returns it for the handles beneath this group's. */
static void offer_as_upper(struct survey *survey, const struct group *group,
                           const struct stack *stack, struct finding *finding)
{
    const struct stack *created = stack_resolve(survey->recording, group->site->gauge->stack);
    *map_slot(&survey->by_stack, stack->key, 0) = finding;
    if (created)
        *map_slot(&survey->by_stack, created->key, 0) = finding;
    /* A later call, such as ncclGroupEnd, may have made the lower handles for the create. */
    const struct stack *finished = group->site->type->flags & TYPE_IS_COSTLY
                                       ? stack_resolve(survey->recording, group->pattern->lender)
                                       : NULL;
    if (finished)
        *map_slot(&survey->by_stack, finished->key, 0) = finding;
    if (is_inside_runtime(survey, group, stack) && survey->containers.count < MAX_CONTAINERS)
        APPEND(survey->containers,
               (struct container){group->site->type->name, group->count, finding, NULL});
}

static bool had_to_release(const struct process *process, const struct stack *stack,
                           struct holder holder)
{
    /*
     * After _exit no destructor ran. One might have released a handle that was still held, but
     * nothing could have released a lost one.
     */
    if (process->left_at_once)
        return holder.state == HOLDER_LOST;
    /*
     * A Go program exits without letting C libraries clean up, and no search shows what they still
     * held. So only the user's own handles count as leaks there.
     */
    return process->end == END_EXIT && (!process->is_go || stack->is_users);
}

static enum finding_kind kind_of(const struct survey *survey, const struct group *group,
                                 const struct stack *stack, struct holder holder)
{
    const struct recording *recording = survey->recording;
    const struct process *process = recording->process;
    if (sites_is_pools_own(group->site, stack) ||
        (group->role == BYPASSED_LAST_EVENT && group->pattern->references == 1))
        return KIND_KEPT;
    /* The program has no call to release a block of a framework's pool, so it is never a leak. */
    if (group->site->type->flags & TYPE_IS_POOLED)
        return (process->end == END_RUNNING && !survey->options->is_mid_run) || process->signal
                   ? KIND_LIVE
                   : KIND_KEPT;
    /*
     * In mid-run, a handle that a library made may be held by the user's script, not kept by the
     * library. That is assumed for events and memory, unless a library's variable holds them.
     */
    bool is_per_use = group->site->type->flags & (TYPE_IS_SIZED | TYPE_IS_COMPLETES);
    bool is_in_library = holder.module && !holder.is_outside_library;
    bool may_be_users = survey->options->is_mid_run && is_per_use && !is_in_library;
    if (holders_is_kept_by_library(recording, stack, holder, group->found) && !may_be_users &&
        group->pattern->references <= MOST_REFERENCES_KEPT && !group->lacks_slots &&
        !sites_is_large_and_growing(recording, group->site))
        return KIND_KEPT;
    return (had_to_release(process, stack, holder) || survey->options->is_mid_run) &&
                   !process->is_incomplete
               ? KIND_LEAK
               : KIND_LIVE;
}

static void add_blame(struct finding *finding, const struct blame *blame,
                      const struct culprit *culprit)
{
    finding->blame.confidence = blame->confidence > finding->blame.confidence
                                    ? blame->confidence
                                    : finding->blame.confidence;
    finding->blame.is_retain = culprit->entry->role == ROLE_RETAIN;
    finding->blame.is_never_destroyed |= culprit->others_are_destroyed;
    if (!finding->history.count)
        finding->history = blame->history;
    if (!finding->blame.all_acquires.count && blame->acquires.count > 1)
        finding->blame.all_acquires = blame->acquires;
    FOR_EACH(suspect, blame->suspects)
        if ((*suspect)->key != culprit->stack->key)
            finding_relate(finding, RELATION_SUSPECT, *suspect);
}

/*
 * Adds the group's paths to the finding, and returns the holder. The paths give the better answer,
 * since the recorder's search names only one holder for each site and cannot tell a stale slot. But
 * only the search decides whether a library's handle is held, since the gate depends on that.
 */
static struct holder add_paths(struct survey *survey, const struct group *group,
                               struct finding *finding, struct holder searched)
{
    if (finding->kind == KIND_KEPT && !moments_wants_names(survey->options))
        return searched;
    if (finding->stack->machine && searched.state != HOLDER_HELD)
        return searched;
    struct holder named = paths_add_samples(survey->recording, finding, group->samples);
    bool is_stale = named.state == HOLDER_LOST && finding->stack->is_users;
    return searched.state == HOLDER_HELD && (named.state == HOLDER_HELD || is_stale) ? named
                                                                                     : searched;
}

/* The library is named only if it is at fault for every handle of the finding. */
static void add_library_fault(struct survey *survey, const struct group *group,
                              const struct stack *blamed, struct finding *finding)
{
    if (finding->kind != KIND_LEAK ||
        (finding->count > group->count && !finding->blame.faulty_library))
        return;
    finding->blame.faulty_library = library_faults_find(
        survey->recording,
        (struct leaked_handles){group->pattern, blamed, group->first, group->site->type,
                                group->found == HANDLE_LOST && !finding->paths.list.count});
}

static void report_culprit(struct survey *survey, struct group *group,
                           const struct culprit *culprit)
{
    struct recording *recording = survey->recording;
    const struct blame *blame = group->pattern->blame;
    const struct process *process = recording->process;
    uint64_t ended_well = 0;
    const struct stack *stack =
        culprit->entry->role == ROLE_CREATE
            ? factories_move_site(&survey->factories, culprit->stack, &ended_well)
            : culprit->stack;
    /* This parent is kept only for a child, whose finding lists it as a pin. */
    if (group->role == BYPASSED_PARENT && culprit->entry->role == ROLE_CREATE)
        return;
    struct finding *upper =
        group->role == BYPASSED_LAST_EVENT ? NULL : find_upper(survey, group, stack);
    if (upper) {
        if (stack->bypassed_api)
            FOR_EACH(parent, group->parents)
                pin_ancestors(survey, upper, *parent);
        finding_pin(upper, group->site->type->name, group->count);
        offer_as_upper(survey, group, stack, upper);
        return;
    }
    struct holder holder = holders_of(recording, group->site, group->found);
    struct finding *finding =
        report_add(recording->report, process, kind_of(survey, group, stack, holder),
                   group->site->type, stack, group->count);
    const struct stack *created = stack_resolve(recording, group->site->gauge->stack);
    group->site->is_kept |= finding->kind == KIND_KEPT;
    offer_as_upper(survey, group, stack, finding);
    finding_note_maker(finding, group->site->gauge->stack);
    holders_merge(&finding->holder, add_paths(survey, group, finding, holder));
    /* Two missing releases on one handle are two findings, but its bytes count once. */
    finding_add_size(finding, (culprit->unmatched - 1) * group->count,
                     group->finding ? 0 : group->bytes);
    group->finding = finding;
    finding->usage.completed += group->completed;
    finding->blame.was_awaited |= group->was_awaited;
    finding->blame.ended_with_parent |= group->ended_with_parent;
    const char *why_before = finding->blame.why;
    why_add(
        &survey->why_totals, &survey->patterns, finding,
        (struct evidence){group->pattern, group->count, group->site, culprit, stack, ended_well});
    if (!why_before || finding->blame.why != why_before)
        finding->blame.why = second_run_why(recording, group->pattern, finding->blame.why);
    second_run_note_finding(recording, group->pattern, finding);
    add_blame(finding, blame, culprit);
    add_library_fault(survey, group, culprit->stack, finding);
    if (finding->blame.is_retain)
        finding_relate(finding, RELATION_CREATED, created);
    FOR_EACH(name, group->names)
        if (finding->names.count < MAX_NAMES)
            APPEND(finding->names, *name);
    FOR_EACH(parent, group->parents)
        pin_ancestors(survey, finding, *parent);

    if (map_add(&survey->charted, (uintptr_t)finding, (uintptr_t)group->site))
        sites_add_usage(recording, finding, group->site);
}

/* How many kinds of object can hold one of this type. */
static size_t count_container_types(const struct survey *survey, const char *type)
{
    size_t count = 0;
    for (size_t tag = 0; tag < COUNT_OF(survey->recording->types); tag++) {
        const char *other = survey->recording->types[tag].name;
        const char *pair = other ? pool_format("%s:%s", other, type) : NULL;
        count += apis_fact(API_CACHES, NULL, pair) ? LAST_RANK / 2
                                                   : apis_fact(API_HOLDS, NULL, pair) != NULL;
    }
    return count;
}

static size_t rank_of(struct survey *survey, const struct group *group, struct map_entry **by_type)
{
    const struct blame *blame = group->pattern->blame;
    const struct stack *stack = blame->culprits.count ? blame->culprits.items[0].stack : NULL;
    size_t layers =
        stack ? 2 * stack->layers + (group->site->gauge->holder_kind == HOLDER_HANDLE) : 0;
    size_t *of_type = map_value(by_type, (uintptr_t)group->site->type, 0, sizeof *of_type);
    if (!*of_type)
        *of_type = 1 + count_container_types(survey, group->site->type->name);
    return layers * LAST_RANK + *of_type;
}

static int compare_ranks(const void *left, const void *right)
{
    return ORDER((*(struct group *const *)left)->rank, (*(struct group *const *)right)->rank);
}

static void report_groups(struct survey *survey)
{
    struct map_entry *by_type = NULL;
    FOR_EACH(group, survey->groups)
        if ((*group)->count)
            (*group)->rank =
                rank_of(survey, *group, &by_type) << 32 | (size_t)(group - survey->groups.items);
    SORT(survey->groups, compare_ranks);
    FOR_EACH(group, survey->groups) {
        if (!(*group)->count)
            continue;
        survey->recording->unreadable += !(*group)->pattern->blame->culprits.count;
        FOR_EACH(culprit, (*group)->pattern->blame->culprits)
            report_culprit(survey, *group, culprit);
    }
}

/* A late release freed nothing, so the handles beneath its handle become pins of its finding. */
static void offer_late_releases(struct survey *survey)
{
    FOR_EACH(finding, survey->recording->late_releases)
        FOR_EACH(related, (*finding)->related)
            if (related->relation == RELATION_CREATED)
                *map_slot(&survey->by_stack, related->stack->key, 0) = *finding;
}

static void blame_groups(struct survey *survey)
{
    struct call_patterns *patterns = &survey->patterns;
    FOR_EACH(pattern, patterns->all)
        if ((*pattern)->handles)
            (*pattern)->blame = blame_pattern(patterns, *pattern);
    FOR_EACH(group, survey->groups)
        if ((*group)->count)
            (*group)->pattern->blame =
                surviving_owners_blame(patterns, (*group)->pattern, (*group)->samples);
    blame_compare_patterns(patterns);
    FOR_EACH(pattern, patterns->all)
        if ((*pattern)->handles)
            (*pattern)->blame = second_run_revise(
                survey->recording, *pattern,
                upper_references_correct(survey->recording, *pattern, (*pattern)->blame));
}

void diagnose_held(struct recording *recording, const struct options *options)
{
    struct survey survey = {recording, options, .patterns = {.recording = recording}};
    bool needs_blame = false;
    FOR_EACH(ref, recording->file->records[LEDGER_HANDLE]) {
        const struct ledger_handle *handle = ledger_get(recording->file, *ref, LEDGER_HANDLE);
        needs_blame |= handle->count;
    }
    if (needs_blame)
        call_patterns_add_balanced(&survey.patterns);
    survey.roles = bypassed_find_roles(recording);
    gather(&survey);
    survey.factories = factories_find(&survey.patterns);
    blame_groups(&survey);
    offer_late_releases(&survey);
    report_groups(&survey);
}
