/*
 * Asks Mono for the calling thread's managed frames, through its interface for embedders. Its
 * generated code has no unwind tables and seldom a frame pointer, so no other walk gets through.
 */
#pragma once

#include "ledger/ledger.h"

/* State for one thread. It is allocated only once the thread has run managed code. */
struct mono_cache;

/*
 * Returns a stack record with the managed frames added to `native`. Returns `native` itself if Mono
 * cannot be asked now, or has no frames on this thread.
 */
struct ledger_stack *mono_extend_stack(struct mono_cache **cache, struct ledger_stack *native);
