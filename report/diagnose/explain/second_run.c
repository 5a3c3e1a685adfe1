#include "diagnose/explain/second_run.h"

#include "base/text.h"
#include "diagnose/explain/answers.h"

#include <inttypes.h>

enum {
    FOLLOWED_OF_ONE_PATTERN = 3,
    MOST_SUSPECTS = 3,
};

enum outcome {
    NOT_FOLLOWED,
    RAN_DIFFERENTLY,
    UNDECIDED,
    SUGGESTED,
    DECIDED,
    CONFIRMED,
};

/*
 * What is known of the handles with one pattern. A birth is a number that identifies one handle in
 * both runs; see struct ledger_followed.
 */
struct doubt {
    LIST(uint64_t) births;
    const struct finding *finding;
    enum outcome outcome;
    bool is_revised;
};

struct second_run {
    bool has_chosen;
    LIST(struct doubt *) doubts;
    struct map_entry *by_pattern;
    struct map_entry *creates; /* the last create at each address, in the ledger being read */
    struct map_entry *chosen;
    struct map_entry *answers;
    const struct process *process;
};

struct second_run *second_run_new(void)
{
    return pool_allocate(1, sizeof(struct second_run));
}

static struct doubt *doubt_of(struct second_run *run, const struct call_pattern *pattern)
{
    return map_value(&run->by_pattern, (uintptr_t)pattern, 0, sizeof(struct doubt));
}

static void list_creates(struct second_run *run, const struct recording *recording)
{
    run->process = recording->process;
    run->creates = NULL;
    FOR_EACH(ref, recording->file->records[LEDGER_FOLLOWED]) {
        const struct ledger_followed *record = ledger_get(recording->file, *ref, LEDGER_FOLLOWED);
        const struct ledger_followed **last = (const struct ledger_followed **)map_slot(
            &run->creates, record->address, record->stack);
        if (!*last || (*last)->order < record->order)
            *last = record;
    }
}

void second_run_note_handle(struct recording *recording, const struct call_pattern *pattern,
                            const struct ledger_handle *handle)
{
    struct second_run *run = recording->report->second_run;
    if (!run || pattern->entries.count < 2)
        return;
    if (run->process != recording->process)
        list_creates(run, recording);
    struct doubt *doubt = doubt_of(run, pattern);
    const struct ledger_followed *create =
        *map_slot(&run->creates, handle->address, pattern->entries.items[0].stack);
    if (create && doubt->births.count < FOLLOWED_OF_ONE_PATTERN)
        APPEND(doubt->births, create->birth);
}

void second_run_note_finding(struct recording *recording, const struct call_pattern *pattern,
                             const struct finding *finding)
{
    struct second_run *run = recording->report->second_run;
    if (!run || run->has_chosen || pattern->blame->confidence == CONFIDENCE_CERTAIN)
        return;
    struct doubt *doubt = doubt_of(run, pattern);
    doubt->finding = finding;
    APPEND(run->doubts, doubt);
}

const char *second_run_choose(struct second_run *run)
{
    const char *list = NULL;
    size_t count = 0;
    run->has_chosen = true;
    /* Every pattern gets one handle before any gets a second. */
    for (size_t round = 0; round < FOLLOWED_OF_ONE_PATTERN; round++) {
        FOR_EACH(item, run->doubts) {
            const struct doubt *doubt = *item;
            if (doubt->finding->kind != KIND_LEAK || !finding_is_shown(doubt->finding) ||
                round >= doubt->births.count || count == MOST_FOLLOWED ||
                !map_add(&run->chosen, doubt->births.items[round], 0))
                continue;
            *map_slot(&run->chosen, doubt->births.items[round], 1) = run;
            list = text_joined(list, ",", pool_format("%" PRIx64, doubt->births.items[round]));
            count++;
        }
    }
    return list;
}

void second_run_read(struct second_run *run, struct ledger_file *file)
{
    answers_add(&run->answers, file);
}

static bool was_chosen(struct second_run *run, const struct doubt *doubt)
{
    FOR_EACH(birth, doubt->births)
        if (*map_slot(&run->chosen, *birth, 1))
            return true;
    return false;
}

static uint64_t times_left_over(const struct answer *answer, const struct stack *stack)
{
    uint64_t count = 0;
    FOR_EACH(key, answer->left_over)
        count += *key == stack->key;
    return count;
}

static bool agrees(const struct answer *answer, const struct blame *blame)
{
    FOR_EACH(culprit, blame->culprits)
        if (times_left_over(answer, culprit->stack) != culprit->unmatched)
            return false;
    return true;
}

static void replace_culprits(struct blame *blame, struct recording *recording,
                             const struct call_pattern *pattern, const struct answer *answer)
{
    struct map_entry *named = NULL;
    blame->culprits.items = NULL;
    blame->culprits.count = 0;
    FOR_EACH(entry, pattern->entries) {
        const struct stack *stack = stack_resolve(recording, entry->stack);
        uint64_t count = stack ? times_left_over(answer, stack) : 0;
        if (count && map_add(&named, stack->key, 0))
            APPEND(blame->culprits,
                   (struct culprit){entry, stack, .taken = entry->count, .unmatched = count});
    }
    blame_recount_history(blame);
}

static void add_suspect(stack_list *suspects, const struct answer *answer,
                        const struct stack *stack)
{
    FOR_EACH(known, *suspects)
        if ((*known)->key == stack->key)
            return;
    if (!times_left_over(answer, stack) && suspects->count < MOST_SUSPECTS)
        APPEND(*suspects, stack);
}

/* An answer that is not strict clears no suspect, so those of the first run stay on the list. */
static stack_list other_suspects(const struct blame *first, const struct answer *answer)
{
    stack_list suspects = {0};
    FOR_EACH(key, answer->further_suspects)
        FOR_EACH(acquire, first->acquires)
            if ((*acquire)->key == *key)
                add_suspect(&suspects, answer, *acquire);
    FOR_EACH(culprit, first->culprits)
        add_suspect(&suspects, answer, culprit->stack);
    FOR_EACH(suspect, first->suspects)
        add_suspect(&suspects, answer, *suspect);
    return suspects;
}

const struct blame *second_run_revise(struct recording *recording,
                                      const struct call_pattern *pattern, const struct blame *first)
{
    struct second_run *run = recording->report->second_run;
    if (!run || !run->has_chosen || first->confidence == CONFIDENCE_CERTAIN)
        return first;
    struct doubt *doubt = doubt_of(run, pattern);
    const struct answer found = answers_find(&run->answers, recording, pattern, first),
                        *answer = &found;
    doubt->outcome = !answer->was_followed ? was_chosen(run, doubt) ? RAN_DIFFERENTLY : NOT_FOLLOWED
                     : !answer->left_over.count ? UNDECIDED
                     : answer->is_strict        ? DECIDED
                                                : SUGGESTED;
    if (doubt->outcome < SUGGESTED)
        return first;
    doubt->is_revised = !agrees(answer, first);
    stack_list suspects = answer->is_strict ? (stack_list){0} : other_suspects(first, answer);
    if (!doubt->is_revised && first->confidence == CONFIDENCE_LIKELY && !suspects.count) {
        doubt->outcome = CONFIRMED;
        return first;
    }
    struct blame *blame = pool_allocate(1, sizeof *blame);
    *blame = *first;
    if (doubt->is_revised)
        replace_culprits(blame, recording, pattern, answer);
    blame->suspects = suspects;
    blame->confidence = answer->is_strict ? CONFIDENCE_LIKELY : CONFIDENCE_UNSURE;
    return blame;
}

const char *second_run_why(struct recording *recording, const struct call_pattern *pattern,
                           const char *why)
{
    static const char *const remarks[] = {
        [NOT_FOLLOWED] = "--explain followed none of these handles",
        [RAN_DIFFERENTLY] = "the second run went differently, so this is the first run's answer",
        [UNDECIDED] = "the second run's slots do not decide, so this is the first run's answer",
        [SUGGESTED] = "the second run's slots point to this reference, but do not rule out others",
        [DECIDED] = "in the second run, each release gave up the slot of another reference",
        [CONFIRMED] = "the second run agrees",
    };
    struct second_run *run = recording->report->second_run;
    if (!run || !run->has_chosen || pattern->blame->confidence == CONFIDENCE_CERTAIN)
        return why;
    const struct doubt *doubt = doubt_of(run, pattern);
    bool stands_alone = doubt->is_revised || doubt->outcome == DECIDED;
    return text_joined(stands_alone ? NULL : why, "; ", remarks[doubt->outcome]);
}
