/* The plain data that passes from analysis to the renderers. All of it lives in the pool. */
#pragma once

#include "base/map.h"
#include "common/ledger_format.h"

/* What a perf map of Node's or .NET's says of a frame's code. */
enum code_kind {
    CODE_OTHER,
    CODE_PLAIN,
    CODE_OPTIMISED,  /* so functions may have been inlined, which leave no frame */
    CODE_TAKEN_OVER, /* optimised in mid-loop; the next frame is the same call's earlier code */
    CODE_OF_RUNTIME, /* a stub, or the runtime's own library */
};

struct frame {
    const char *function; /* these three are NULL when unknown */
    const char *file;
    const char *module;
    const char *released_name; /* of the function in older baselines and suppressions, if another */
    uint64_t offset;           /* of the call instruction's last byte, as addr2line takes it */
    uint32_t line;
    bool inlined;
    bool is_tail_call; /* it had left the stack, and comes from debug information */
    bool is_ambiguous; /* other tail calls lead the same way */
    bool is_foreign;   /* the runtime's, the system's, or in a vendor's header */
    bool is_passage;   /* it only passes a call on: the system's, an interpreter's or a header's */
    bool is_in_crate;  /* Rust's own library or a dependency: not the site, but part of fingerprints
                        */
    bool is_in_loader_layer;
    bool is_runtime; /* its module implements an API */
    bool is_program;
    bool is_beside_go;      /* its module has Go code */
    bool is_gos_own;        /* in Go's runtime or standard library */
    bool is_one_of_several; /* its function lists all that were compiled to its address */
    enum code_kind code;
    bool is_managed;        /* a virtual machine's own code, or code that it runs */
    const char *language;   /* NULL for native code */
    uint64_t built_unix_ns; /* source that changed after this is not quoted */
    uint64_t place;         /* equal for frames at the same line */
    uint64_t routine;       /* equal for frames in the same function */
};

struct stack {
    const char *call;
    const char *api;
    const char *undone_by;
    /* The higher API whose runtime made this call, if the calls to it were not seen. Static text.
     */
    const char *bypassed_api;
    uint64_t upper_key; /* where a higher layer's runtime made the call: the key of the call to that
                           layer */
    const char *language;          /* of its script frames */
    const struct machine *machine; /* the virtual machine that runs some of its frames; static */
    bool is_through_binding;       /* that machine called the maker's module directly */
    const char *complaint;         /* why its site has no line, and what would give it one */
    const struct frame **frames;
    size_t depth;
    size_t site;
    size_t first_own; /* of the frames that were on the stack; the site may be another */
    /* Where the site is in a wrapper's constructor, the line that made the wrapper. */
    const struct frame *wrapped_by;
    const struct frame *maker;  /* the code that asked for the call, or NULL */
    bool is_users;              /* that code is the user's own */
    bool is_cut;                /* it had more frames than --depth, and lacks the outer ones */
    bool is_libunwinds;         /* rather than from the recorder's own unwinder */
    const char *end;            /* why it has no more frames, as JSON names that; or NULL */
    const char *why_unfinished; /* the same in words, if callers are missing for it; or NULL */
    bool is_set_up;             /* a runtime made the call for itself */
    unsigned layers;            /* how many intercepted calls it ran inside */
    uint64_t key;               /* equal for stacks that read the same */
};

struct handle_type {
    const char *name;
    const char *api;
    const char *released_by;
    uint32_t flags;
};

enum process_end {
    END_EXIT,
    END_ABNORMAL,
    END_RUNNING,
};

struct total;

struct process {
    int32_t pid;
    int32_t rank;
    const char *host;
    const char *label;
    const char *ledger;
    LIST(const char *) command;
    enum process_end end;
    bool is_incomplete;
    bool is_go;        /* so it runs no exit handlers, and its memory is not searched */
    bool left_at_once; /* by _exit(0), with no chance to clean up; its end counts as abnormal */
    int32_t signal;    /* that ended it, if known */
    int32_t exit_status;
    uint32_t ledger_version;
    uint64_t calls;
    uint64_t started_unix_ms;
    uint64_t duration_ms;
    uint64_t live_bytes; /* these two of all memory, with each byte counted once */
    uint64_t peak_bytes;
    int32_t visible_pid;     /* of a running process, in our own pid namespace; or 0 */
    uint64_t resident_bytes; /* at the last reading; these two are 0 if there was none */
    uint64_t peak_resident_bytes;
    const struct ledger_host_memory *host_memory; /* NULL if nobody has kept a timeline */
    bool grows_outside_handles;
    LIST(struct total) totals; /* its own share */
};

/* The low and the high are those of the whole time since the sample before. */
struct sample {
    uint32_t ms;
    uint32_t live;
    uint32_t low;
    uint32_t high;
    struct ledger_byte_sample bytes;
};

struct series {
    const struct process *process;
    uint32_t peak;
    bool has_bytes;
    size_t count;
    struct sample samples[LEDGER_SAMPLES + 2];
};

static inline uint64_t series_peak_bytes(const struct series *series)
{
    uint64_t peak = 0;
    for (size_t i = 0; i < series->count; i++) {
        struct ledger_byte_sample bytes = series->samples[i].bytes;
        uint64_t most = bytes.high > bytes.live ? bytes.high : bytes.live;
        peak = most > peak ? most : peak;
    }
    return peak;
}

typedef LIST(const struct series *) timeline;

/* What one stack, or one line, held at a moment. */
struct holding {
    struct handle_type type;
    const struct stack *stack;
    uint64_t count;
    uint64_t bytes;
    bool is_growing;
    const struct series *series;
};

typedef LIST(struct holding) holding_list;

/* One process at a peak of its memory, or at a call that was refused. */
struct moment {
    const struct process *process;
    uint32_t ms;
    uint64_t count;
    uint64_t bytes;
    uint64_t bytes_in_segments; /* that pools had taken to cut those from; only for a refusal */
    holding_list largest;       /* by line; the most bytes first */
    holding_list stacks;        /* likewise by stack, with many more */
};

/* A library's pool whose blocks are not followed, with its size at its process's peak. */
struct opaque_pool {
    const char *owner;
    uint64_t bytes;
};

struct total {
    const char *type;
    const char *api;
    uint64_t created;
    uint64_t retained;
    uint64_t released;
    uint64_t live;
    uint64_t peak;
    uint64_t budget;
    bool has_budget;
    bool has_size;
    bool has_peak_bytes; /* older ledgers lack it */
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t budget_bytes;        /* 0 for none */
    const struct moment *at_peak; /* of the bytes, in the process that had most; may be NULL */
    timeline timeline;
};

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

/* Of the handles of one finding, the later state wins. */
enum holder_state {
    HOLDER_UNKNOWN,
    HOLDER_HELD,
    HOLDER_LOST,
};

extern const char *const holder_names[];

struct holder {
    enum holder_state state;
    const char *by;          /* a global's name, a thread or a module; or NULL */
    const char *module;      /* of that global */
    bool is_outside_library; /* that module is an interpreter, or the program */
};

enum path_kind {
    PATH_HELD,  /* from a variable */
    PATH_LOST,  /* from an object that nothing points at */
    PATH_CYCLE, /* among objects that hold each other */
};

/* One way in which handles are held, in the program's own names. */
struct holder_path {
    const char *text;
    const char *ring_links; /* of a cycle: "Stream.group and Group.streams[]"; may be NULL */
    const char *owner;      /* the lost object's type, or the member that holds; may be NULL */
    uint64_t count;
    enum path_kind kind;
    bool is_automatic; /* a destructor or a collector would release the handle */
    bool is_counted;   /* the links of its ring are smart pointers */
    bool is_in_script;
};

enum {
    MOST_PATHS = 16
};

struct holder_paths {
    LIST(struct holder_path) list; /* most handles first */
    uint64_t searched;             /* how many of the finding's handles were live at the search */
    bool is_estimate;              /* the counts come from a sample */
};

/* Of the handles of one finding, the later wins. */
enum confidence {
    CONFIDENCE_CERTAIN,
    CONFIDENCE_LIKELY,
    CONFIDENCE_UNSURE,
};

extern const char *const confidence_names[];

typedef LIST(const struct stack *) stack_list;

/* The calls from one stack that can be made to fail, in one process. */
struct attempt {
    const struct process *process;
    const struct stack *stack;
    const char *function; /* as the recorder knows it */
    const char *place;    /* as --fail-at takes it */
    struct ledger_attempt record;
};

/* One call that `inject` made fail. */
struct failure {
    const struct stack *stack;
    const char *error;
    const char *fail_at;
    const char *command; /* that repeats it */
    const char *callers; /* that tell it from others at its site, as place_among gives them */
    const char *ending;  /* of a run that died or hung: "SIGSEGV", "5 s" */
};

typedef LIST(const struct failure *) failure_list;

/* What `inject` did, in runs. */
struct injection_tally {
    bool has_run;
    uint64_t tried;
    uint64_t left_out;
    failure_list gave_up;
    failure_list coped;
    failure_list not_tried;
};

struct injected {
    const struct failure *failure;
    uint64_t count;
};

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

static inline const struct frame *stack_site(const struct stack *stack)
{
    return stack->frames[stack->site];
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
