#include "diagnose/inject/consequences.h"

#include "base/text.h"
#include "diagnose/attempts.h"

#include <signal.h>

/* A finding as it was in the run that had the most of it. */
struct worst_case {
    struct finding finding;
    size_t run_number;
};

/* One run's part in a finding. */
struct harm {
    struct finding *finding;
    uint64_t count;
    uint64_t references;
};

enum response {
    RESPONSE_NOT_TRIED,
    RESPONSE_HARMED,
    RESPONSE_GAVE_UP,
    RESPONSE_COPED,
};

struct consequences {
    const struct failure *failure;
    enum response response;
    LIST(struct harm) harms;
    text_list problems;
};

static uint64_t usual_count(const struct judge *judge, const struct finding *finding)
{
    /* A lookup adds its key to the normal run's map, so it must allocate from that run's pool. */
    struct pool *own = pool_use(judge->lasting);
    struct map_entry *known = judge->normal.report->findings_by_key;
    uint64_t count = 0;
    /*
     * A handle that is kept or live in the normal run may show as a leak when its library gives up.
     * The failure did not cause that, since the handle was never released anyway.
     */
    const enum finding_kind alike[] = {finding->kind, KIND_KEPT, KIND_LIVE};
    for (size_t i = 0; known && i < (finding->kind == KIND_LEAK ? COUNT_OF(alike) : 1); i++) {
        const struct finding *usual =
            *map_slot(&known, finding->stack->key, hash_text(alike[i], finding->type.name));
        count += usual ? usual->count : 0;
    }
    pool_use(own);
    return count;
}

/* Subtracts the normal run's count evenly from the shares. It must be less than their sum. */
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

/* One failure's run, while it is judged. */
struct judgement {
    struct judge *judge;
    struct trial failing;
    struct failure *failure;
    size_t number;
    struct consequences *consequences;
};

static void add_problem(const struct judgement *judgement, const char *problem)
{
    struct pool *own = pool_use(judgement->judge->lasting);
    APPEND(judgement->consequences->problems, copy_shared_text(&judgement->judge->copies, problem));
    pool_use(own);
}

/* The final report lists the normal run's processes, so the share goes to the matching one. */
static void add_share(const struct judgement *judgement, struct finding *finding,
                      struct share share, uint64_t bytes_each)
{
    const struct report *normal = judgement->judge->normal.report;
    const struct process *same = trial_same_process(judgement->failing, share.process, normal);
    same = same ? same : normal->processes.items[0];
    if (!finding->shares.count || finding->shares.items[finding->shares.count - 1].process != same)
        APPEND(finding->shares, (struct share){.process = same});
    finding->shares.items[finding->shares.count - 1].count += share.count;
    finding->shares.items[finding->shares.count - 1].bytes += share.count * bytes_each;
}

static struct finding caused_part(const struct judgement *judgement, const struct finding *found,
                                  share_list caused, uint64_t count)
{
    struct finding part = copy_finding(&judgement->judge->copies, found);
    part.count = count;
    part.bytes = found->bytes / found->count * count;
    part.extra_references = part.usage.growth = 0;
    part.usage.trend = TREND_NONE;
    FOR_EACH(share, caused)
        if (share->count)
            add_share(judgement, &part, *share, found->bytes / found->count);
    return part;
}

static void add(const struct judgement *judgement, const struct finding *found, share_list caused,
                uint64_t count)
{
    struct pool *own = pool_use(judgement->judge->lasting);
    struct worst_case *worst = map_value(&judgement->judge->worst_cases, found->stack->key,
                                         hash_text(found->kind, found->type.name), sizeof *worst);
    if (count > worst->finding.count ||
        (count == worst->finding.count && judgement->number < worst->run_number))
        *worst =
            (struct worst_case){caused_part(judgement, found, caused, count), judgement->number};
    uint64_t references = finding_amount(found).references * count / found->count;
    APPEND(judgement->consequences->harms, (struct harm){&worst->finding, count, references});
    pool_use(own);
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
    const struct process *same =
        trial_same_process(judgement->failing, process, judgement->judge->normal.report);
    bool is_usual = signal == judgement->judge->normal.outcome.signal;
    FOR_EACH(usual, judgement->judge->normal.report->processes)
        is_usual |= (*usual)->signal == signal && (!same || same == *usual);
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

/* Whether the command itself ended successfully through _exit. What it held is then a leak. */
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

/* Returns by how much the shares that pass the test exceed the normal run's count. */
static uint64_t find_caused(const struct judgement *judgement, const struct finding *finding,
                            share_test *counts, share_list *caused)
{
    uint64_t count = 0, usual = usual_count(judgement->judge, finding);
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

/* Adds the part of the finding that the failure caused. Returns whether there was any. */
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
            add_problem(judgement,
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

/* Returns whether a process in which the call failed has crashed. */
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

static enum response judge_run(const struct judgement *judgement)
{
    struct trial failing = judgement->failing;
    const struct attempt *first = attempts_failed(failing.report);
    FOR_EACH(problem, failing.report->problems)
        add_problem(judgement, *problem);
    if (!first)
        return RESPONSE_NOT_TRIED;
    bool has_any = false, has_misuse = false;
    FOR_EACH(finding, failing.report->findings) {
        if (judge_finding(judgement, **finding)) {
            has_any = true;
            has_misuse |= kinds[(*finding)->kind].counts_calls;
        }
    }
    if (failing.outcome.timed_out_ms) {
        add_ending(judgement, KIND_HANG, first->process,
                   text_duration(failing.outcome.timed_out_ms));
        return RESPONSE_HARMED;
    }
    /* A crash after a misuse is not reported, since only the misuse names the faulty line. */
    if (has_misuse || add_crash(judgement) || has_any)
        return RESPONSE_HARMED;
    return note_giving_up(judgement) ? RESPONSE_GAVE_UP : RESPONSE_COPED;
}

const struct consequences *consequences_judge(struct judge *judge, struct trial failing,
                                              struct failure *failure, size_t number)
{
    struct pool *own = pool_use(judge->lasting);
    struct consequences *consequences = pool_allocate(1, sizeof *consequences);
    consequences->failure = failure;
    pool_use(own);
    consequences->response =
        judge_run(&(struct judgement){judge, failing, failure, number, consequences});
    pool_use(judge->lasting);
    failure->ending = copy_shared_text(&judge->copies, failure->ending);
    pool_use(own);
    return consequences;
}

/* A finding shows the count of its worst failure, but sums the references of all its failures. */
static void add_harm(struct report *result, const struct failure *failure, struct harm harm)
{
    struct finding *finding = harm.finding;
    uint64_t references = harm.references;
    if (finding->injected.count) {
        references += finding_amount(finding).references;
    } else {
        APPEND(result->findings, finding);
        *map_slot(&result->findings_by_key, finding->stack->key,
                  hash_text(finding->kind, finding->type.name)) = finding;
    }
    /* Until the worst failure has been added this may wrap around, but adding count undoes that. */
    finding->extra_references = references - finding->count;
    if (finding->shares.count)
        finding->shares.items[0].extra_references = finding->extra_references;
    APPEND(finding->injected, (struct injected){failure, harm.count});
}

void consequences_add(struct report *result, const struct consequences *consequences)
{
    const struct failure *failure = consequences->failure;
    FOR_EACH(problem, consequences->problems)
        report_problem(result, *problem);
    FOR_EACH(harm, consequences->harms)
        add_harm(result, failure, *harm);
    result->injection.tried += consequences->response != RESPONSE_NOT_TRIED;
    if (consequences->response == RESPONSE_NOT_TRIED)
        APPEND(result->injection.not_tried, failure);
    else if (consequences->response == RESPONSE_GAVE_UP)
        APPEND(result->injection.gave_up, failure);
    else if (consequences->response == RESPONSE_COPED)
        APPEND(result->injection.coped, failure);
}
