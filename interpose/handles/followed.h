/* For --explain: numbers new handles, and logs all that happens to those that were asked for. */
#pragma once

#include "handles/operation.h"
#include "stacks/unwinder.h"

/* The pointers of the call that this thread is making, or 0 if no search came before it. */
extern THREAD_LOCAL ledger_ref followed_pointers;

/* The record of that call's frames, or 0. */
extern THREAD_LOCAL ledger_ref followed_call;

void followed_add_operation(const struct operation *operation, const struct ledger_handle *handle,
                            enum ledger_role role);
void followed_add_slots(const struct ledger_handle *handle, const struct ledger_slot *slots,
                        size_t count);
ledger_ref followed_add_call(const uintptr_t *words, const struct unwound_stack *unwound);

/* 0 unless the handle is being followed. */
uint64_t followed_birth(const struct ledger_handle *handle);

bool followed_is_any_live(void);
bool followed_is_first_argument(const uintptr_t *words);

/* True for the next few times after each operation on a followed handle. */
bool followed_take_due_search(void);
