/* Where a search starts: modules' data, and each thread's live stack and thread-local storage. */
#pragma once

#include "scan/search.h"

/* In the program's own thread, whose stack is live from the given address up. */
void roots_survey(uintptr_t live_stack);

/* In the helper. */
void roots_add(void);

/* Asking an allocator about a block may write to its cache in the calling thread's storage. */
void roots_restore_allocator(void);
