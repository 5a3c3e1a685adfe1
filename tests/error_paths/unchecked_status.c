/*
 * finds: crash 1 at make if make
 */
#include "any_api.h"

static void work(void)
{
    buffer made = NULL;
    buffer *volatile found = MAKE(&made) ? NULL : &made; // <- make
    if (found || !REPAIRED)
        DROP(*found);
}

MAIN(work())
