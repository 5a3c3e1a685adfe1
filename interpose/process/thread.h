/* What each thread keeps to itself, so that threads on different handles share nothing. */
#pragma once

#include "calls/forward.h"
#include "handles/handle_cache.h"
#include "stacks/stack.h"

enum {
    ROUTES = 512
};

/* Where the calls from one instruction have been found to go. */
struct route {
    uintptr_t return_address;
    uint32_t stub;
    uint32_t unloads;
    const struct target *target;
    const struct api_function *function;
};

struct thread {
    uint32_t ledger;
    struct ledger_thread *record;
    struct thread *next_idle;
    struct thread *in_handler; /* serves the calls that interrupt this one's recording */
    int *error_number;
    struct handle_cache handles;
    struct route routes[ROUTES];
    struct stack_cache stacks;
};

/* The calling thread's, if it has recorded in this ledger and is not recording now. */
struct thread *thread_if_ready(void);

/* The quicker brackets, for a thread that is ready. */
void thread_resume_recording(void);
void thread_pause_recording(void);

/* Bracket all recording, and start the session if need be. NULL when nothing can be recorded. */
struct thread *thread_begin_recording(void);
void thread_end_recording(void);
