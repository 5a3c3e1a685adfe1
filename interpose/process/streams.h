/*
 * Finds again the stdout and stderr that the process started with, for the report at exit. By then,
 * descriptors 1 and 2 may belong to the program's own files. No duplicate is kept, since that would
 * hold a pipe open.
 */
#pragma once

#include <stdbool.h>

/* Until this is called, both streams count as closed. */
void streams_remember(void);
bool streams_are_intact(void);

/*
 * Makes descriptors 1 and 2 what they were at the start, or closes them where that is impossible.
 * Only a helper process that has its own copy of the descriptor table may call this.
 */
void streams_restore(void);
