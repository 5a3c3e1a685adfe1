/* What each thread keeps to itself, so that threads on different handles share nothing. */
#pragma once

#include "handles/handle_cache.h"
#include "stacks/stack.h"

struct thread {
    uint32_t ledger;
    struct ledger_thread *record;
    struct thread *next_idle;
    struct handle_cache handles;
    struct stack_cache stacks;
};

/* Bracket all recording, and start the session if need be. NULL when nothing can be recorded. */
struct thread *thread_begin_recording(void);
void thread_end_recording(void);
