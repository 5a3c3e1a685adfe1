#include "diagnose/consequences.h"

#include "base/text.h"
#include "diagnose/attempts.h"

#include <signal.h>

static uint64_t usual_count(const struct report *normal, const struct finding *finding)
{
    struct map_entry *known = normal->findings_by_key;
    uint64_t count = 0;
    /* What a library keeps on purpose may be lost when it gives up, but it was never released. */
    const enum finding_kind alike[] = {finding->kind, KIND_KEPT, KIND_LIVE};
    for (size_t i = 0; known && i < (finding->kind == KIND_LEAK ? COUNT_OF(alike) : 1); i++) {
        const struct finding *usual =
            *map_slot(&known, finding->stack->key, hash_text(alike[i], finding->type.name));
        count += usual ? usual->count : 0;
    }
    return count;
}

/* A finding stands for its worst failure, but has the references of all. */
static void add(struct report *result, const struct finding *found, struct injected injected)
{
    void **slot = map_slot(&result->findings_by_key, found->stack->key,
                           hash_text(found->kind, found->type.name));
    if (!*slot)
        APPEND(result->findings, *slot = pool_allocate(1, sizeof *found));
    struct finding *finding = *slot;
    uint64_t references = finding_amount(finding).references +
                          finding_amount(found).references * injected.count / found->count;
    if (injected.count > finding->count) {
        struct finding worst = *found;
        worst.injected = finding->injected;
        worst.count = injected.count;
        worst.bytes = found->bytes / found->count * injected.count;
        worst.growth = worst.timeline.count = worst.shares.count = 0;
        worst.trend = TREND_NONE;
        /* The report speaks of the normal run's processes. */
        const struct process *process = result->processes.items[0];
        FOR_EACH(usual, result->processes)
            if (process_identity(*usual) == process_identity(found->shares.items[0].process))
                process = *usual;
        APPEND(worst.shares, (struct share){process, worst.count, 0, worst.bytes});
        *finding = worst;
    }
    finding->extra_references = finding->shares.items[0].extra_references =
        references - finding->count;
    APPEND(finding->injected, injected);
}

static void add_ending(struct report *result, enum finding_kind kind, const struct attempt *attempt,
                       const struct failure *failure)
{
    struct report alone = {0};
    struct handle_type type = {.name = "process", .api = failure->stack->api};
    add(result, report_add(&alone, attempt->process, kind, &type, failure->stack, 1),
        (struct injected){failure, 1});
}

/* An abort outside any GPU call is an assertion or an uncaught exception: a way of giving up. */
static int crash_signal(struct trial trial, const struct attempt *attempt)
{
    int signal = attempt->process->signal ? attempt->process->signal : trial.outcome.signal;
    bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
    return is_fault || (signal == SIGABRT && attempt->record.in_flight) ? signal : 0;
}

static bool has_given_up(const struct attempt *attempt)
{
    uint8_t flags = attempt->record.head.tag;
    return attempt->process->end != END_EXIT || attempt->process->exit_status ||
           ((flags & ATTEMPT_CALLED_EXIT) && !(flags & ATTEMPT_WENT_ON));
}

/* A program that gives up need not clean up. Where it does, it must not skip a handle on its way.
 */
static bool is_excused(const struct finding *finding, const struct attempt *attempt)
{
    ledger_ref oldest_ended = attempt->record.oldest_ended;
    return finding->kind == KIND_LEAK && has_given_up(attempt) &&
           (!oldest_ended || oldest_ended > finding->first_made);
}

void consequences_add(struct report *result, struct trial normal, struct trial failing,
                      struct failure *failure)
{
    const struct attempt *attempt = attempts_failed(failing.report);
    FOR_EACH(problem, failing.report->problems)
        report_problem(result, *problem);
    if (!attempt) {
        APPEND(result->injection.not_tried, failure);
        return;
    }
    bool has_any = false, has_misuse = false;
    FOR_EACH(item, failing.report->findings) {
        const struct finding *finding = *item;
        if (finding_severity(finding) != SEVERITY_ERROR || is_excused(finding, attempt))
            continue;
        uint64_t usual = usual_count(normal.report, finding);
        if (finding->count <= usual)
            continue;
        add(result, finding, (struct injected){failure, finding->count - usual});
        has_any = true;
        has_misuse |= kinds[finding->kind].counts_calls;
    }
    /* Misuse names the line, which the crash that follows it does not. */
    int signal = crash_signal(failing, attempt);
    if (failing.outcome.timed_out_ms) {
        failure->ending = text_duration(failing.outcome.timed_out_ms);
        add_ending(result, KIND_HANG, attempt, failure);
    } else if (signal && signal != normal.outcome.signal && !has_misuse) {
        failure->ending = text_signal(signal);
        add_ending(result, KIND_CRASH, attempt, failure);
    } else if (!has_any && has_given_up(attempt)) {
        failure->ending = attempt->process->signal ? text_signal(attempt->process->signal) : NULL;
        APPEND(result->injection.gave_up, failure);
    } else if (!has_any) {
        APPEND(result->injection.coped, failure);
    }
    result->injection.tried++;
}
