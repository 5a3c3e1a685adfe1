/*
 * Findings and the report: the plain data that passes from analysis to the renderers. All of it is
 * allocated in the pool.
 */
#pragma once

#include "base/map.h"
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
extern const char *const end_names[];
extern const char *const role_names[];
extern const char *const trend_names[];
extern const char *const verdict_names[];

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

/* The ways in which a finding can grow. */
struct amount {
    uint64_t count;
    uint64_t references;
    uint64_t bytes;
};

struct share {
    const struct process *process;
    uint64_t count;
    uint64_t extra_references; /* beyond one for each handle */
    uint64_t bytes;
    ledger_ref first_made; /* the earliest stack that made its handles */
};

typedef LIST(struct share) share_list;

/* A handful made one after another is no trend. */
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

/* Of the handles of one finding, the later wins. */
enum confidence {
    CONFIDENCE_CERTAIN,
    CONFIDENCE_LIKELY,
    CONFIDENCE_UNSURE,
};

extern const char *const confidence_names[];

struct finding {
    enum finding_kind kind;
    struct handle_type type;
    const struct stack *stack;
    uint64_t count;
    uint64_t bytes;
    uint64_t extra_references; /* beyond one for each handle */
    uint64_t growth;           /* of what is live, in the last growth_ms */
    uint64_t growth_ms;
    const struct frame *via; /* the caller that tells it from others at its site, or NULL */
    uint64_t completed;      /* events known to have completed while they were held */
    uint64_t created;        /* by the site in all */
    uint64_t freed_at_exit;
    uint64_t budget;             /* in bytes, if there is a moment */
    const struct moment *moment; /* of an exhaustion, or of a limit in bytes */
    const char *status;          /* with which the call was refused; may be NULL */
    bool is_backlog;             /* a hoard of handles that were released, but not waited for */
    uint32_t order;              /* of misuse, within its process */
    LIST(struct injected) injected;
    bool was_never_made;
    bool is_retain;
    bool was_awaited;
    bool ended_with_parent;
    bool is_only_note;          /* whatever its kind, since the user's code has no part in it */
    bool is_never_destroyed;    /* other objects that are made here do release */
    const char *faulty_library; /* the binding or runtime that leaked, not the user; or NULL */
    struct holder holder;
    struct holder_paths paths; /* of an exhaustion or a limit: those of its leading line */
    enum confidence confidence;
    enum trend trend;
    const char *why;             /* this line is blamed; may be NULL */
    const char *explain_command; /* that may settle an unsure leak; or NULL */
    stack_list rivals; /* its handles' other acquires, which an earlier release may have blamed */
    LIST(struct pin) pins;
    LIST(struct related) related;
    share_list shares;
    LIST(const char *) names;
    history history; /* of one of its handles */
    timeline timeline;
    const char *fingerprint;
    const char *suppressed_by;
    enum baseline_state baseline;
    struct amount in_baseline;
    bool has_moved;
    bool fails_gate;
};

struct operation {
    const struct process *process;
    const struct stack *stack;
    const char *type;
    uint64_t address;
    uint64_t ns;
    uint32_t count;
    uint16_t thread;
    enum ledger_role role;
};

static inline uint64_t operation_unix_ns(const struct operation *operation)
{
    return operation->process->started_unix_ms * 1000000 + operation->ns;
}

enum verdict {
    VERDICT_CLEAN,
    VERDICT_FINDINGS,
    VERDICT_INCOMPLETE,
    VERDICT_NOTHING_SEEN,
};

typedef LIST(const char *) text_list;

struct report {
    enum verdict verdict;
    bool is_watched; /* one of many, for a command that has the screen */
    bool gate_failed;
    bool has_unreadable_ledger;
    int command_status; /* of the command that refaudit started, or 0 */
    uint64_t calls;
    uint64_t hidden; /* findings below --min-count */
    LIST(struct process *) processes;
    LIST(struct total) totals;
    LIST(struct finding *) findings;
    LIST(struct operation) operations;
    LIST(struct attempt) attempts;
    struct injection_tally injection;
    const struct moment *peak; /* NULL if nothing had a size, or if no output shows it */
    uint64_t budget_bytes;     /* for all memory; 0 for none */
    LIST(struct opaque_pool) opaque_pools;
    text_list problems; /* why it is incomplete */
    text_list gaps;     /* problems that are only notes if a finding fails the run anyway */
    text_list notes;
    bool has_unsure_search; /* a note says why */
    text_list fixed;        /* since the baseline */
    text_list moved;
    text_list unused_rules;
    struct second_run *second_run; /* NULL without --explain */
    struct map_entry *findings_by_key;
    struct map_entry *known_texts;
    struct map_entry *call_sites; /* for whoever recovers tail calls */
};

/* Since the first operation; they must be in order. */
static inline uint64_t report_elapsed_ns(const struct report *report,
                                         const struct operation *operation)
{
    return operation_unix_ns(operation) - operation_unix_ns(report->operations.items);
}

static inline enum severity finding_severity(const struct finding *finding)
{
    return finding->is_only_note ? SEVERITY_NOTE : kinds[finding->kind].severity;
}

/* An error or warning that no rule suppresses, whether or not the baseline has it. */
static inline bool finding_matters(const struct finding *finding)
{
    return !finding->suppressed_by && finding_severity(finding) != SEVERITY_NOTE;
}

/* Neither suppressed nor in the baseline. */
static inline bool finding_is_open(const struct finding *finding)
{
    return !finding->suppressed_by && finding->baseline != BASELINE_KNOWN;
}

static inline bool finding_needs_attention(const struct finding *finding)
{
    return finding_matters(finding) && finding_is_open(finding);
}

/* --fail-on can make a note fail the gate, and then it has to be shown too. */
static inline bool finding_is_shown(const struct finding *finding)
{
    return finding->fails_gate || finding_needs_attention(finding);
}

/* Returns the finding for this stack, adding it if there is none, with count added to it. */
struct finding *report_add(struct report *report, const struct process *process,
                           enum finding_kind kind, const struct handle_type *type,
                           const struct stack *stack, uint64_t count);
struct total *report_total(struct report *report, const char *type);
void report_note(struct report *report, const char *note);
void report_problem(struct report *report, const char *problem);
void report_sort(struct report *report);
size_t report_count_ends(const struct report *report, enum process_end end);

const char *fingerprint_of(enum finding_kind kind, const char *type, const struct stack *stack);

/* The line to fix: the largest that was growing, or else the largest. NULL if nothing was held. */
const struct holding *finding_leading_holder(const struct finding *finding);

/* Orders findings as reports list them. */
int finding_compare(const struct finding *left, const struct finding *right);

/* Equal for findings that the text report shows as one. */
uint64_t finding_fold_key(const struct finding *finding);

/* Equal paths are summed, and the list is put in order. It is a new list, so it may have been
 * shared. */
void holder_paths_add(struct holder_paths *sum, struct holder_paths more);

/* The path of at least half of the handles that were searched, or NULL. */
const struct holder_path *finding_main_path(const struct finding *finding);

void finding_note_maker(struct finding *finding, ledger_ref stack);
void finding_pin(struct finding *finding, const char *type, uint64_t count);
void finding_relate(struct finding *finding, enum relation relation, const struct stack *stack);
const struct stack *finding_related(const struct finding *finding, enum relation relation);

/* Adds to the finding, and to the share of the process that it was last added for. */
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

/* Equal for processes with one label, or else one command line. */
uint64_t process_identity(const struct process *process);

/* How often a runner has repeated the whole suite: the fewest runs of any one test. */
uint64_t report_repeats(const struct report *report);
