/* Where a search starts: modules' data, and each thread's live stack and thread-local storage. */
#pragma once

#include "scan/search.h"

/* In the program's own thread, whose stack is live from the given address up. */
void roots_survey(uintptr_t live_stack);

/* In the helper. Starting with the modules that make calls ends sooner, and names the real holder.
 */
void roots_add_likely(void);
void roots_add_rest(void);
void roots_add_drivers(void);
