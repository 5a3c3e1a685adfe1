/*
 * Asks Mono for the calling thread's managed frames, through its interface for embedders. Its
 * generated code has no unwind tables and seldom a frame pointer, so no other walk gets through.
 */
#pragma once

#include "ledger/ledger.h"

/* A thread that never runs managed code has none. */
struct mono_cache;

/* Returns the native stack itself if Mono cannot be asked now, or has no frames on this thread. */
struct ledger_stack *mono_extend_stack(struct mono_cache **cache, struct ledger_stack *native);
