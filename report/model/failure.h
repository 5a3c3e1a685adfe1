/* The calls that `inject` can make fail, and what came of each. */
#pragma once

#include "model/process.h"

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
