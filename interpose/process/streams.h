/*
 * The stdout and stderr that the process started with. By the time it exits, their numbers may
 * belong to its own files. No descriptor is kept, which would hold a pipe open.
 */
#pragma once

#include <stdbool.h>

/* Until this is called, they count as closed. */
void streams_remember(void);
bool streams_are_intact(void);

/*
 * Makes descriptors 1 and 2 what they were, or closes them where that is out of reach. Only for a
 * helper that has its own copy of the descriptor table.
 */
void streams_restore(void);
