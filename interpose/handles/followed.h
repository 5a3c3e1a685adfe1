/*
 * Records what --explain needs. In its first run, each new handle gets an identity, called its
 * birth. In the second, every operation is logged on the few handles that are to be followed.
 */
#pragma once

#include "handles/operation.h"
#include "stacks/unwinder.h"

/* The ledger_pointers of this thread's current call, or 0 if no search came before the call. */
extern THREAD_LOCAL ledger_ref followed_pointers;

/* The FOLLOWED_CALL record of that call, or 0. */
extern THREAD_LOCAL ledger_ref followed_call;

void followed_add_operation(const struct operation *operation, const struct ledger_handle *handle,
                            enum ledger_role role);
void followed_add_slots(const struct ledger_handle *handle, const struct ledger_slot *slots,
                        size_t count);
ledger_ref followed_add_call(const uintptr_t *words, const struct unwound_stack *unwound);

/* Returns the handle's birth, or 0 if the handle is not being followed. */
uint64_t followed_birth(const struct ledger_handle *handle);

bool followed_is_any_live(void);
bool followed_is_first_argument(const uintptr_t *words);

/*
 * Whether to search for slots now. It is true the first few times that it is called after each
 * operation on a followed handle.
 */
bool followed_take_due_search(void);
