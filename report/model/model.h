/*
 * The report: the plain data that passes from analysis to the renderers. All of it is allocated in
 * the pool.
 */
#pragma once

#include "base/map.h"
#include "model/finding.h"

extern const char *const end_names[];
extern const char *const verdict_names[];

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
    bool hides_progress; /* its command makes many reports, so this one shows no progress */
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
    text_list gaps;     /* these become problems, or only notes if a finding fails the run anyway */
    text_list notes;
    bool has_unsure_search; /* the search for holders may be wrong; a note says why */
    text_list fixed;        /* findings of the baseline that have gone */
    text_list moved;
    text_list unused_rules;
    struct second_run *second_run; /* NULL without --explain */
    struct map_entry *findings_by_key;
    struct map_entry *known_texts;
    struct map_entry *call_sites; /* a cache for tail_calls_between */
};

/* The time since the report's first operation. The operations must have been sorted by time. */
static inline uint64_t report_elapsed_ns(const struct report *report,
                                         const struct operation *operation)
{
    return operation_unix_ns(operation) - operation_unix_ns(report->operations.items);
}

/* Adds count to the finding with this kind, type and stack, creating it if need be. Returns it. */
struct finding *report_add(struct report *report, const struct process *process,
                           enum finding_kind kind, const struct handle_type *type,
                           const struct stack *stack, uint64_t count);
struct total *report_total(struct report *report, const char *type);
void report_note(struct report *report, const char *note);
void report_problem(struct report *report, const char *problem);
void report_sort(struct report *report);
size_t report_count_ends(const struct report *report, enum process_end end);

/* Equal for processes that have the same label or, without labels, the same command line. */
uint64_t process_identity(const struct process *process);

/* How often a runner has repeated the whole suite: the fewest runs of any one test. */
uint64_t report_repeats(const struct report *report);
