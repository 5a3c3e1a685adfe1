/*
 * Finds the roots, which are where a search starts: the modules' data, and each thread's live stack
 * and thread-local storage.
 */
#pragma once

#include "scan/search.h"

/*
 * Lists the modules and threads. Runs in the program's own thread, whose stack is live from the
 * given address up.
 */
void roots_survey(uintptr_t live_stack);

/*
 * These run in the helper process. The likely roots are the threads and the modules that make
 * calls. A search that starts with those ends sooner, and names the real holder.
 */
void roots_add_likely(void);
void roots_add_rest(void);
void roots_add_drivers(void);
