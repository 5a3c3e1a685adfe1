/* For --explain: numbers new handles, and logs all that happens to those that were asked for. */
#pragma once

#include "handles/operation.h"

/* The pointers of the call that this thread is making, or 0 if no search came before it. */
extern THREAD_LOCAL ledger_ref followed_pointers;

void followed_add_operation(const struct operation *operation, const struct ledger_handle *handle,
                            enum ledger_role role);
void followed_add_slots(const struct ledger_handle *handle, const uint64_t *slots, size_t count);

/* 0 unless the handle is being followed. */
uint64_t followed_birth(const struct ledger_handle *handle);

/* Whether the first argument is a followed handle, or an operation on one has just been made. */
bool followed_wants_search(const uintptr_t *words);
