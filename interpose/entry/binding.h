/*
 * A binding says which real function an intercepted call goes to. This module finds bindings, and
 * hands out the stubs that stand in for functions that were looked up.
 */
#pragma once

#define STUB_SIZE 16
#define POOL_STUBS 8192
/* This bit is set in the number of a pool stub. An exported stub's number is its function's id. */
#define POOL_STUB_BIT 0x8000
/* Offsets in a binding, for the entry code. */
#define BINDING_FUNCTION 0
#define BINDING_ADDRESS 8
#define BINDING_IS_SLOT 25

#ifndef __ASSEMBLER__

#include "calls/forward.h"

struct binding {
    struct target target;
    bool has_unknown_abi; /* nothing is known about the function's arguments */
    bool is_slot;         /* a slot of a driver's table, which the loader calls through too */
    /* The name of a function that no table has. target.function is NULL then. */
    const char *unknown_name;
    void *stub;
    struct binding *next;
};

_Static_assert(offsetof(struct binding, target.function) == BINDING_FUNCTION &&
                   offsetof(struct binding, target.address) == BINDING_ADDRESS &&
                   offsetof(struct binding, is_slot) == BINDING_IS_SLOT,
               "the entry code reads these");

/*
 * The binding of the call that this thread is forwarding, or NULL. An exception or longjmp leaves
 * it stale, so it is trusted only together with other evidence.
 */
extern THREAD_LOCAL const struct binding *binding_outer;

extern struct binding *binding_pool[POOL_STUBS];

static inline uintptr_t binding_forward(const struct binding *binding, const uintptr_t *words)
{
    const struct binding *outer = binding_outer;
    binding_outer = binding;
    uintptr_t result = forward(&binding->target, words);
    binding_outer = outer;
    return result;
}

/* The binding for the function that this caller would have reached without the recorder. */
struct binding *binding_of_export(struct image *caller, uint32_t function_id);

/* Returns what to hand the program in place of target. */
void *binding_wrap(const struct api_function *function, void *target);
void *binding_wrap_slot(const struct api_function *function, void *target);
void *binding_wrap_import(const struct api_function *function, void *target);
void *binding_wrap_unknown(const char *name, void *target);

/* A stub for a function of refaudit.h, which has no driver behind it. */
void *binding_only_record(const struct api_function *function);

void *binding_export_stub(const struct api_function *function);
bool binding_is_export_stub(const void *address);

#endif
