/*
 * options: --timeout 2
 * finds: hang 1 at make if make
 */
#include "any_api.h"

#include <unistd.h>

static void work(void)
{
    buffer made;
    if (!MAKE(&made)) // <- make
        DROP(made);
    else if (!REPAIRED)
        pause();
}

MAIN(work())
