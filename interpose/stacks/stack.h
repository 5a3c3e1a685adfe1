/* Turns the stack of a call into a record that all equal stacks share. */
#pragma once

#include "stacks/mono.h"
#include "stacks/script_stack.h"
#include "stacks/stack_memo.h"

/* One for each thread. */
struct stack_cache {
    struct memo_store memos;
    struct script_cache *script;
    struct mono_cache *mono;
    struct stack_hint no_hint;
    struct unwinder unwinder;
    uint64_t frames[MAX_STACK_DEPTH];
};

struct stack_origin {
    struct stack_cache *cache;
    const uintptr_t *words;
    const struct api_function *function;
    const struct api_function *within; /* the intercepted call that this one runs inside */
};

/* Returns the record of the call's stack, or NULL once the ledger is out of room. */
struct ledger_stack *stack_capture(const struct stack_origin *origin);

struct hinted_stack {
    struct ledger_stack *stack;
    struct stack_hint *hint; /* valid until the thread's next call */
};

/* Like stack_capture, but also returns the hint, and is meant to be inlined. */
struct hinted_stack stack_recall(struct stack_origin origin);

/* From now on, this thread's calls are those of exit handlers and destructors. */
void stack_begin_exit(void);
