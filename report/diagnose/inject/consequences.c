#include "diagnose/inject/consequences.h"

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

/* What is left of the shares once the usual count, which must be less, has been taken evenly. */
static void take_away(share_list shares, uint64_t usual)
{
    uint64_t each = (usual + shares.count - 1) / shares.count;
    for (size_t i = 0; usual; i = (i + 1) % shares.count) {
        uint64_t taken = each < usual ? each : usual;
        taken = taken < shares.items[i].count ? taken : shares.items[i].count;
        shares.items[i].count -= taken;
        usual -= taken;
    }
}

/* One failure's run, and the report that its findings go to. */
struct judgement {
    struct report *result;
    struct trial normal;
    struct trial failing;
    struct failure *failure;
};

/* The report speaks of the normal run's processes. */
static void add_share(const struct judgement *judgement, struct finding *finding,
                      struct share share, uint64_t bytes_each)
{
    const struct process *twin = trial_twin(judgement->failing, share.process, judgement->result);
    twin = twin ? twin : judgement->result->processes.items[0];
    if (!finding->shares.count || finding->shares.items[finding->shares.count - 1].process != twin)
        APPEND(finding->shares, (struct share){.process = twin});
    finding->shares.items[finding->shares.count - 1].count += share.count;
    finding->shares.items[finding->shares.count - 1].bytes += share.count * bytes_each;
}

/* A finding stands for its worst failure, but has the references of all. */
static void add(const struct judgement *judgement, const struct finding *found, share_list caused,
                uint64_t count)
{
    struct report *result = judgement->result;
    void **slot = map_slot(&result->findings_by_key, found->stack->key,
                           hash_text(found->kind, found->type.name));
    if (!*slot)
        APPEND(result->findings, *slot = pool_allocate(1, sizeof *found));
    struct finding *finding = *slot;
    uint64_t references = finding_amount(finding).references +
                          finding_amount(found).references * count / found->count;
    if (count > finding->count) {
        struct finding worst = *found;
        worst.injected = finding->injected;
        worst.count = count;
        worst.bytes = found->bytes / found->count * count;
        worst.growth = worst.timeline.count = 0;
        worst.shares = (share_list){0};
        worst.trend = TREND_NONE;
        FOR_EACH(share, caused)
            if (share->count)
                add_share(judgement, &worst, *share, found->bytes / found->count);
        *finding = worst;
    }
    finding->extra_references = references - finding->count;
    if (finding->shares.count)
        finding->shares.items[0].extra_references = finding->extra_references;
    APPEND(finding->injected, (struct injected){judgement->failure, count});
}

static void add_ending(const struct judgement *judgement, enum finding_kind kind,
                       const struct process *process, const char *ending)
{
    struct report alone = {0};
    const struct stack *stack = judgement->failure->stack;
    struct handle_type type = {.name = "process", .api = stack->api};
    const struct finding *found = report_add(&alone, process, kind, &type, stack, 1);
    judgement->failure->ending = ending;
    add(judgement, found, found->shares, 1);
}

static bool is_usual_signal(const struct judgement *judgement, const struct process *process,
                            int signal)
{
    const struct process *twin = trial_twin(judgement->failing, process, judgement->normal.report);
    bool is_usual = signal == judgement->normal.outcome.signal;
    FOR_EACH(usual, judgement->normal.report->processes)
        is_usual |= (*usual)->signal == signal && (!twin || twin == *usual);
    return is_usual;
}

/* An abort outside any GPU call is an assertion or an uncaught exception: a way of giving up. */
static int crash_signal(const struct judgement *judgement, const struct attempt *attempt)
{
    const struct process *process = attempt->process;
    int signal = process->signal ? process->signal : judgement->failing.outcome.signal;
    bool is_crash = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
                    (signal == SIGABRT && attempt->record.in_flight);
    return is_crash && !is_usual_signal(judgement, process, signal) ? signal : 0;
}

typedef bool share_test(struct trial trial, const struct share *share);

static bool is_any(struct trial trial, const struct share *share)
{
    (void)trial, (void)share;
    return true;
}

static bool is_leaked(struct trial trial, const struct share *share)
{
    return !trial_excuses(trial, share);
}

/* The command has ended well through _exit, so what it held is lost. */
static bool is_left_behind(struct trial trial, const struct share *share)
{
    return share->process->pid == trial.outcome.pid && !share->process->is_incomplete &&
           !trial_has_given_up(trial, share->process);
}

static bool may_be_left_behind(struct trial trial, const struct share *share)
{
    return trial_has_unknown_end(trial, share->process) &&
           !trial_has_given_up(trial, share->process);
}

/* Returns how many the failure has caused, among the shares that count. */
static uint64_t find_caused(const struct judgement *judgement, const struct finding *finding,
                            share_test *counts, share_list *caused)
{
    uint64_t count = 0, usual = usual_count(judgement->normal.report, finding);
    FOR_EACH(share, finding->shares) {
        if (counts(judgement->failing, share)) {
            APPEND(*caused, *share);
            count += share->count;
        }
    }
    if (count <= usual)
        return 0;
    take_away(*caused, usual);
    return count - usual;
}

/* Returns whether the failure has caused any of it. */
static bool judge_finding(const struct judgement *judgement, struct finding finding)
{
    share_list caused = {0}, unjudged = {0};
    share_test *counts = finding.kind == KIND_LEAK ? is_leaked : is_any;
    if (finding.kind == KIND_LIVE && !finding.is_only_note) {
        finding.kind = KIND_LEAK;
        finding.fingerprint = fingerprint_of(KIND_LEAK, finding.type.name, finding.stack);
        counts = is_left_behind;
        if (!judgement->failing.outcome.timed_out_ms &&
            find_caused(judgement, &finding, may_be_left_behind, &unjudged))
            report_problem(judgement->result,
                           pool_format("with --fail-at %s, a child holds more than usual and ends "
                                       "without exit; whether it leaked or gave up is not known",
                                       judgement->failure->fail_at));
    }
    uint64_t count = finding_severity(&finding) == SEVERITY_ERROR
                         ? find_caused(judgement, &finding, counts, &caused)
                         : 0;
    if (count)
        add(judgement, &finding, caused, count);
    return count;
}

/* Returns whether any process in which the call failed gave up. */
static bool note_giving_up(const struct judgement *judgement)
{
    bool has_any = false;
    FOR_EACH(attempt, judgement->failing.report->attempts) {
        const struct process *process = attempt->process;
        if (!(attempt->record.head.tag & ATTEMPT_FAILED) ||
            !trial_has_given_up(judgement->failing, process))
            continue;
        has_any = true;
        if (process->signal)
            judgement->failure->ending = text_signal(process->signal);
        else if (trial_has_unknown_end(judgement->failing, process))
            judgement->failure->ending = "_exit or an unseen signal";
    }
    return has_any;
}

/* Returns whether there was one. */
static bool add_crash(const struct judgement *judgement)
{
    FOR_EACH(attempt, judgement->failing.report->attempts) {
        int signal =
            attempt->record.head.tag & ATTEMPT_FAILED ? crash_signal(judgement, attempt) : 0;
        if (signal) {
            add_ending(judgement, KIND_CRASH, attempt->process, text_signal(signal));
            return true;
        }
    }
    return false;
}

void consequences_add(struct report *result, struct trial normal, struct trial failing,
                      struct failure *failure)
{
    const struct judgement judgement = {result, normal, failing, failure};
    const struct attempt *first = attempts_failed(failing.report);
    FOR_EACH(problem, failing.report->problems)
        report_problem(result, *problem);
    if (!first) {
        APPEND(result->injection.not_tried, failure);
        return;
    }
    result->injection.tried++;
    bool has_any = false, has_misuse = false;
    FOR_EACH(finding, failing.report->findings) {
        if (judge_finding(&judgement, **finding)) {
            has_any = true;
            has_misuse |= kinds[(*finding)->kind].counts_calls;
        }
    }
    if (failing.outcome.timed_out_ms) {
        add_ending(&judgement, KIND_HANG, first->process,
                   text_duration(failing.outcome.timed_out_ms));
        return;
    }
    /* Misuse names the line, which the crash that follows it does not. */
    if (has_misuse || add_crash(&judgement) || has_any)
        return;
    if (note_giving_up(&judgement))
        APPEND(result->injection.gave_up, failure);
    else
        APPEND(result->injection.coped, failure);
}
