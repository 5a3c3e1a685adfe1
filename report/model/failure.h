/* The calls that `inject` can make fail, and what came of each. */
#pragma once

#include "model/process.h"

/* The calls from one stack that can be made to fail, in one process. */
struct attempt {
    const struct process *process;
    const struct stack *stack;
    const char *function; /* its name in the recorder's tables */
    const char *place;    /* the name of this stack in --fail-at */
    struct ledger_attempt record;
};

/* One call that `inject` made fail. */
struct failure {
    const struct stack *stack;
    const char *error;
    const char *fail_at;
    const char *command; /* a command line that repeats this failure */
    const char *callers; /* what tells it from other failures at its site; see place_among */
    const char *ending;  /* of a run that died or hung: "SIGSEGV", "5 s" */
};

typedef LIST(const struct failure *) failure_list;

/* What `inject` did: how many failures it tried, and how the program took the harmless ones. */
struct injection_tally {
    bool has_run;
    uint64_t tried;
    uint64_t left_out;
    failure_list gave_up;
    failure_list coped;
    failure_list not_tried;
};

/* A failure that led to a finding, and how many of the finding's handles or calls it caused. */
struct injected {
    const struct failure *failure;
    uint64_t count;
};
