/*
 * finds: use-after-release 1 at wait if start
 */
#include "any_api.h"

static void work(void)
{
    event done = NULL;
    if (START(&done) && REPAIRED) // <- start
        return;
    WAIT(done); // <- wait
    if (done)
        END(done);
}

MAIN(work())
