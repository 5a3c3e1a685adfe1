#include "diagnose/misuse.h"

#include "base/text.h"
#include "diagnose/reasons.h"
#include "symbols/makers.h"
#include "symbols/stacks.h"

enum {
    MAX_STEPS_WEIGHED = 64
};

static history read_history(struct recording *recording, const struct ledger_misuse *misuse)
{
    const struct ledger_pattern *pattern =
        ledger_get(recording->file, misuse->pattern, LEDGER_PATTERN);
    history calls = {0};
    for (size_t i = 0; pattern && i < pattern->step_count && i < MAX_STEPS_WEIGHED; i++) {
        const struct ledger_step *step = &pattern->steps[i];
        const struct stack *stack = stack_resolve(recording, step->stack);
        if (stack && step->role <= ROLE_LEND)
            APPEND(calls, (struct step){step->role, stack, step->count, 0});
    }
    return calls;
}

static long nearness_to_lend(history calls, const struct stack *release)
{
    long best = -1;
    FOR_EACH(step, calls) {
        long nearness = (long)reasons_shared_callers(step->stack, release);
        best = step->role == ROLE_LEND && nearness > best ? nearness : best;
    }
    return best;
}

/*
 * Cancels the retain and the release that share most callers. In a tie it takes the release that is
 * furthest from a lend, since that is the least likely to have released a borrowed handle.
 */
static bool cancel_nearest_pair(history calls)
{
    struct step *best_retain = NULL, *best_release = NULL;
    long best = 0, best_to_lend = 0;
    FOR_EACH(release, calls) {
        if (release->role != ROLE_RELEASE || !release->count)
            continue;
        long to_lend = nearness_to_lend(calls, release->stack);
        FOR_EACH(retain, calls) {
            if (retain->role != ROLE_RETAIN || !retain->count)
                continue;
            long nearness = (long)reasons_shared_callers(retain->stack, release->stack);
            if (!best_retain || nearness > best || (nearness == best && to_lend < best_to_lend))
                best_retain = retain, best_release = release, best = nearness,
                best_to_lend = to_lend;
        }
    }
    if (!best_retain)
        return false;
    uint64_t both =
        best_retain->count < best_release->count ? best_retain->count : best_release->count;
    best_retain->count -= both;
    best_release->count -= both;
    return true;
}

/*
 * Takes each retain out of the history, together with the release nearest to it. A copy of a
 * wrapper retains and releases right beside the wrapper's own release, which would otherwise look
 * as if it had a retain.
 */
static history without_balanced_pairs(history calls, const struct stack *failed)
{
    history all = {0}, rest = {0};
    APPEND(all, (struct step){ROLE_RELEASE, failed, 1, 0});
    FOR_EACH(step, calls)
        APPEND(all, *step);
    while (cancel_nearest_pair(all))
        continue;
    FOR_EACH(step, all)
        if (step->count || step->role == ROLE_LEND)
            APPEND(rest, *step);
    return rest;
}

/* Above 0 if a release lies nearer in the call tree to a lend than to any real acquire. */
static long fits_lend(history calls, const struct stack *release, const struct stack **lend)
{
    long best_lend = -1, best_acquire = -1;
    FOR_EACH(step, calls) {
        long nearness = (long)reasons_shared_callers(step->stack, release);
        if (step->role == ROLE_LEND && nearness > best_lend) {
            best_lend = nearness;
            *lend = step->stack;
        } else if (step->role < ROLE_RELEASE && nearness > best_acquire) {
            best_acquire = nearness;
        }
    }
    return best_lend - best_acquire;
}

/*
 * Returns the release to blame for an over-release. Code that releases a handle that was only lent
 * to it uses up the owner's reference, and the owner's own release then fails. So the faulty
 * release may be an earlier one than the one that failed.
 */
static const struct stack *extra_release(history calls, const struct stack *failed,
                                         const struct stack **lend)
{
    const struct stack *extra = failed;
    calls = without_balanced_pairs(calls, failed);
    long best = fits_lend(calls, failed, lend);
    FOR_EACH(step, calls) {
        const struct stack *its_lend = NULL;
        long fit = step->role == ROLE_RELEASE ? fits_lend(calls, step->stack, &its_lend) : 0;
        if (fit > 0 && fit > best) {
            best = fit;
            extra = step->stack;
            *lend = its_lend;
        }
    }
    return extra;
}

static uint64_t *parents_released_by(struct map_entry **by_release, ledger_ref stack)
{
    return map_value(by_release, stack, 0, sizeof(uint64_t));
}

/*
 * Counts, for each releasing stack, the parents whose children were never released at all. The
 * fault is then the children's leak, which lists the parent as a pin, and not an early release.
 */
static struct map_entry *count_parents_of_leaks(const struct recording *recording)
{
    struct map_entry *by_release = NULL;
    if (recording->process->end != END_EXIT || !recording->file->records[LEDGER_MISUSE].count)
        return NULL;
    FOR_EACH(ref, recording->file->records[LEDGER_HANDLE]) {
        const struct ledger_handle *parent = ledger_get(recording->file, *ref, LEDGER_HANDLE);
        if (parent->children && (!parent->count || (parent->flags & HANDLE_REFUSED)))
            ++*parents_released_by(&by_release, parent->last_release);
    }
    return by_release;
}

/*
 * Whether the user's code had no part in the create or the release. Frames further out than exit
 * are ignored, since they only show who called exit.
 */
static bool is_librarys_alone(const struct stack *release, const struct stack *created)
{
    for (size_t i = 0;
         i < release->depth && !text_equal(release->frames[i]->function, "__GI_exit") &&
         !text_equal(release->frames[i]->function, "exit");
         i++)
        if (!release->is_runtimes_own_call && makers_is_users(release->frames[i]))
            return false;
    return !release->is_users && (!created || !created->is_users);
}

static void report_misuse(struct recording *recording, const struct ledger_misuse *misuse,
                          uint64_t count)
{
    static const enum finding_kind kind_of[MISUSE_KINDS] = {
        [MISUSE_OVER_RELEASE] = KIND_OVER_RELEASE,
        [MISUSE_USE_AFTER_RELEASE] = KIND_USE_AFTER_RELEASE,
        [MISUSE_LATE_RELEASE] = KIND_LATE_RELEASE,
        [MISUSE_EARLY_RELEASE] = KIND_EARLY_RELEASE,
    };
    const struct handle_type *type = recording_type(recording, misuse->head.tag);
    const struct stack *failed = stack_resolve(recording, misuse->stack), *lend = NULL;
    if (!type || !failed || misuse->what >= MISUSE_KINDS) {
        recording->unreadable++;
        return;
    }
    history calls = read_history(recording, misuse);
    const struct stack *stack =
        misuse->what == MISUSE_OVER_RELEASE ? extra_release(calls, failed, &lend) : failed;
    struct finding *finding = report_add(recording->report, recording->process,
                                         kind_of[misuse->what], type, stack, count);
    /* One stack may release several handles late, and one of the user's makes it an error. */
    bool is_error_already = finding->count > count && !finding->is_only_note;
    finding->is_only_note = !is_error_already && misuse->what == MISUSE_LATE_RELEASE &&
                            recording->process->ledger_version > 1 &&
                            is_librarys_alone(stack, stack_resolve(recording, misuse->created));
    finding->was_never_made =
        misuse->what <= MISUSE_USE_AFTER_RELEASE && !misuse->created && !misuse->pattern;
    if (misuse->what == MISUSE_LATE_RELEASE)
        APPEND(recording->late_releases, finding);
    if (!finding->order || misuse->order < finding->order)
        finding->order = misuse->order;
    if (!finding->history.count)
        finding->history = calls;

    finding_relate(finding, RELATION_CREATED, stack_resolve(recording, misuse->created));
    finding_relate(finding, RELATION_LENT, lend);
    if (stack == failed)
        finding_relate(finding, RELATION_RELEASED, stack_resolve(recording, misuse->last_release));
    else
        finding_relate(finding, RELATION_RELEASED_AGAIN, failed);
    const struct tally *child = recording_tally(recording, misuse->child_gauge);
    if (child)
        finding_relate(finding, RELATION_CHILD_CREATED,
                       stack_resolve(recording, child->gauge->stack));
}

/*
 * Reports a mapping whose memory was freed without an unmap, but only if the user's code called the
 * free directly. The allocator of opencl.hpp frees what it has mapped, and the user cannot unmap
 * that first.
 */
static void report_abandoned(struct recording *recording, const struct ledger_misuse *misuse)
{
    const struct handle_type *type = recording_type(recording, misuse->head.tag);
    const struct stack *freed = stack_resolve(recording, misuse->stack),
                       *created = stack_resolve(recording, misuse->created);
    recording->unreadable += !type || !freed || !created;
    if (!type || !freed || !created || freed->site > 0)
        return;
    struct finding *finding =
        report_add(recording->report, recording->process, KIND_LEAK, type, created, misuse->count);
    finding_note_maker(finding, misuse->created);
    finding_add_size(finding, 0, misuse->bytes);
    finding_relate(finding, RELATION_PARENT_DESTROYED, freed);
}

void diagnose_misuse(struct recording *recording)
{
    struct map_entry *parents_of_leaks = count_parents_of_leaks(recording);
    FOR_EACH(ref, recording->file->records[LEDGER_MISUSE]) {
        const struct ledger_misuse *misuse = ledger_get(recording->file, *ref, LEDGER_MISUSE);
        uint64_t count = misuse->count;
        if (recording->process->end == END_ABNORMAL)
            count += misuse->doubts_in_flight;
        uint64_t explained = misuse->what == MISUSE_EARLY_RELEASE
                                 ? *parents_released_by(&parents_of_leaks, misuse->stack)
                                 : 0;
        if (count && misuse->what == MISUSE_ABANDONED)
            report_abandoned(recording, misuse);
        else if (count > explained)
            report_misuse(recording, misuse, count - explained);
    }
}
