/*
 * finds: leak 1 at first if second
 */
#include "any_api.h"

static void work(void)
{
    buffer request, reply;
    for (;;) {
        if (MAKE(&request)) // <- first
            continue;
        if (!MAKE(&reply)) // <- second
            break;
        if (REPAIRED)
            DROP(request);
    }
    DROP(reply);
    DROP(request);
}

MAIN(work())
