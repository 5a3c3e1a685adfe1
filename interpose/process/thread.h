/* Each thread's own recording state, so that threads using different handles share no memory. */
#pragma once

#include "calls/forward.h"
#include "handles/handle_cache.h"
#include "stacks/stack.h"

enum {
    ROUTES = 512
};

/* Remembers where the calls from one instruction go, for entry/shortcut.c. */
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
    struct thread *in_handler; /* the state for calls from a handler that interrupts recording */
    int *error_number;
    struct handle_cache handles;
    struct route routes[ROUTES];
    struct stack_cache stacks;
};

/*
 * Returns the calling thread's state if the thread has recorded in this ledger, and is not
 * recording now. Otherwise returns NULL.
 */
struct thread *thread_if_ready(void);

/* Quicker forms of the two functions below, for a thread that thread_if_ready has accepted. */
void thread_resume_recording(void);
void thread_pause_recording(void);

/*
 * These bracket all recording. thread_begin_recording starts the session if need be, and returns
 * NULL when nothing can be recorded.
 */
struct thread *thread_begin_recording(void);
void thread_end_recording(void);
