/*
 * A finding is one thing that the report tells the user: a leak, a hoard, a misused handle and so
 * on. This file has the kinds of finding, their data, and the order in which they are listed.
 */
#pragma once

#include "model/failure.h"
#include "model/holder.h"

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE,
    SEVERITY_COUNT,
};

enum finding_kind {
    KIND_USE_AFTER_RELEASE,
    KIND_OVER_RELEASE,
    KIND_EARLY_RELEASE,
    KIND_LATE_RELEASE,
    KIND_CRASH,
    KIND_HANG,
    KIND_LEAK,
    KIND_LIMIT,
    KIND_EXHAUSTION,
    KIND_HOARD,
    KIND_LIVE,
    KIND_KEPT,
    KIND_RELEASED_AT_EXIT,
    KIND_COUNT,
};

struct kind_info {
    const char *name;
    enum severity severity;
    bool counts_calls;
    const char *meaning;
};

extern const struct kind_info kinds[KIND_COUNT];
extern const char *const severity_names[SEVERITY_COUNT];
extern const char *const role_names[];
extern const char *const trend_names[];

struct pin {
    const char *type;
    uint64_t count;
};

enum relation {
    RELATION_SUSPECT,
    RELATION_CREATED,
    RELATION_LENT,
    RELATION_RELEASED,
    RELATION_RELEASED_AGAIN,
    RELATION_CHILD_CREATED,
    RELATION_PARENT_DESTROYED,
};

struct relation_info {
    const char *name;
    const char *phrase;
};

extern const struct relation_info relations[];

struct related {
    enum relation relation;
    const struct stack *stack;
};

/* One line of a handle's history. */
struct step {
    enum ledger_role role;
    const struct stack *stack;
    uint64_t count;
    uint64_t unmatched;
};

typedef LIST(struct step) history;

/* The size of a finding, by each of the measures in which it can outgrow a baseline. */
struct amount {
    uint64_t count;
    uint64_t references;
    uint64_t bytes;
};

/* The part of a finding that comes from one process. */
struct share {
    const struct process *process;
    uint64_t count;
    uint64_t extra_references; /* beyond one for each handle */
    uint64_t bytes;
    ledger_ref first_made; /* the earliest stack that made its handles */
};

typedef LIST(struct share) share_list;

/* With fewer handles than this, a rising count is not called a trend. */
enum {
    LEAST_TO_GROW = 16
};

enum trend {
    TREND_NONE,
    TREND_PLATEAU,
    TREND_GROWING,
};

enum baseline_state {
    BASELINE_NONE,
    BASELINE_NEW,
    BASELINE_GROWN,
    BASELINE_KNOWN,
};

/* If a finding's handles differ in confidence, the finding takes the one listed last here. */
enum confidence {
    CONFIDENCE_CERTAIN,
    CONFIDENCE_LIKELY,
    CONFIDENCE_UNSURE,
};

extern const char *const confidence_names[];

/* For a leak, or handles that are live or kept: which acquire is named, and on what evidence. */
struct finding_blame {
    enum confidence confidence;
    const char *why;             /* the evidence, in words; may be NULL */
    const char *explain_command; /* a command that may settle an unsure leak; or NULL */
    const char *faulty_library;  /* the binding or runtime that leaked, not the user; or NULL */
    /*
     * Empty unless these handles had several acquires. An earlier release of refaudit may have
     * blamed another of them, so baselines and suppressions are tried on each.
     */
    stack_list all_acquires;
    bool is_retain; /* the acquire is a retain, not a create */
    /* These three decide which advice the report gives. */
    bool was_awaited;        /* the program waited for the event, but did not release it */
    bool ended_with_parent;  /* the parent was destroyed while the handle was still owned */
    bool is_never_destroyed; /* other objects that are made at this site do release theirs */
};

/* How the number of handles at the finding's site changed while the program ran. */
struct finding_usage {
    uint64_t created;   /* all handles that the site made, released ones included */
    uint64_t completed; /* events known to have completed while they were held */
    uint64_t freed_at_exit;
    uint64_t growth; /* how many more are live than growth_ms ago */
    uint64_t growth_ms;
    enum trend trend;
    timeline timeline;
    bool is_backlog; /* a hoard of handles that were released, but not waited for */
};

/* For an exhaustion or a limit: what ran out, and what was held just then. */
struct finding_shortage {
    uint64_t budget;             /* of a limit: in bytes if moment is set, or else in handles */
    const struct moment *moment; /* NULL for a limit on the number of handles */
    const char *status;          /* the error with which the call was refused; may be NULL */
};

/* What the suppressions, the baseline and --fail-on have made of a finding. */
struct finding_gate {
    const char *suppressed_by; /* the rule that matched, or NULL */
    enum baseline_state baseline;
    struct amount in_baseline; /* how much of the finding the baseline accepts */
    bool has_moved;            /* the baseline has it at another place in the code */
    bool fails;
};

/* One fault at one stack, summed over all processes. Parts that its kind lacks stay zero. */
struct finding {
    enum finding_kind kind;
    bool is_only_note; /* it is only a note, whatever the usual severity of its kind */
    struct handle_type type;
    const struct stack *stack;
    const struct frame *via; /* the caller that tells it from other findings at its site, or NULL */
    const char *fingerprint;

    /* Its size, in all and in each process. */
    uint64_t count;
    uint64_t bytes;
    uint64_t extra_references; /* beyond one for each handle */
    share_list shares;

    /* What the report shows beside the site. */
    struct holder holder;
    /* For an exhaustion or a limit, the paths are those of the line to fix. */
    struct holder_paths paths;
    LIST(struct pin) pins;
    LIST(struct related) related;
    LIST(const char *) names;
    history history; /* of one of its handles */

    /* For a call that was misused or refused. */
    uint32_t order; /* its place among such calls in its process */
    bool was_never_made;
    LIST(struct injected) injected; /* under `inject`, the failures that led to the finding */

    struct finding_blame blame;
    struct finding_usage usage;
    struct finding_shortage shortage;
    struct finding_gate gate;
};

static inline enum severity finding_severity(const struct finding *finding)
{
    return finding->is_only_note ? SEVERITY_NOTE : kinds[finding->kind].severity;
}

/* An error or warning that no rule suppresses, whether or not the baseline has it. */
static inline bool finding_matters(const struct finding *finding)
{
    return !finding->gate.suppressed_by && finding_severity(finding) != SEVERITY_NOTE;
}

/* Neither suppressed nor in the baseline. */
static inline bool finding_is_open(const struct finding *finding)
{
    return !finding->gate.suppressed_by && finding->gate.baseline != BASELINE_KNOWN;
}

static inline bool finding_needs_attention(const struct finding *finding)
{
    return finding_matters(finding) && finding_is_open(finding);
}

/* --fail-on can make a note fail the run, and such a note has to be shown too. */
static inline bool finding_is_shown(const struct finding *finding)
{
    return finding->gate.fails || finding_needs_attention(finding);
}

const char *fingerprint_of(enum finding_kind kind, const char *type, const struct stack *stack);

/*
 * For an exhaustion or a limit, returns the line to fix: the one that held most among those that
 * were growing, or else among all. Returns NULL if nothing was held.
 */
const struct holding *finding_leading_holder(const struct finding *finding);

/* Orders findings as reports list them. */
int finding_compare(const struct finding *left, const struct finding *right);

/* Equal for findings that the text report shows as one. */
uint64_t finding_fold_key(const struct finding *finding);

/*
 * Adds more paths to the sum, merges equal ones, and sorts them. The sum gets a new list, so it is
 * safe if its old list is shared.
 */
void holder_paths_add(struct holder_paths *sum, struct holder_paths more);

/* The path that holds at least half of the handles that were searched for, or NULL. */
const struct holder_path *finding_main_path(const struct finding *finding);

void finding_note_maker(struct finding *finding, ledger_ref stack);
void finding_pin(struct finding *finding, const char *type, uint64_t count);
void finding_relate(struct finding *finding, enum relation relation, const struct stack *stack);
const struct stack *finding_related(const struct finding *finding, enum relation relation);

/* Adds to the finding's size, and to that of its last share, which report_add has just updated. */
void finding_add_size(struct finding *finding, uint64_t extra_references, uint64_t bytes);

static inline struct amount finding_amount(const struct finding *finding)
{
    return (struct amount){finding->count, finding->count + finding->extra_references,
                           finding->bytes};
}

static inline struct amount share_amount(const struct share *share)
{
    return (struct amount){share->count, share->count + share->extra_references, share->bytes};
}

static inline void amount_add(struct amount *sum, struct amount part, uint64_t times)
{
    *sum =
        (struct amount){sum->count + part.count * times, sum->references + part.references * times,
                        sum->bytes + part.bytes * times};
}

static inline bool finding_is_of_process(const struct finding *finding)
{
    return finding->kind == KIND_CRASH || finding->kind == KIND_HANG;
}
