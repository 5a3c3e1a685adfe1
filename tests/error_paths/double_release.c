/*
 * finds: over-release 1 at again if second
 */
#include "any_api.h"

static void work(void)
{
    buffer input = NULL, output = NULL;
    if (MAKE(&input))
        return;
    if (MAKE(&output)) { // <- second
        DROP(input);
        input = REPAIRED ? NULL : input;
    }
    if (output)
        DROP(output);
    if (input)
        DROP(input); // <- again
}

MAIN(work())
