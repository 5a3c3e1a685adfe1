/*
 * The status is passed up and ends the program, but the clean-up skips a handle on its way.
 * finds: leak 1 at second if third
 */
#include "any_api.h"

static int work(void)
{
    buffer input, output, scratch;
    int status = 1;
    if (MAKE(&input))
        goto done;
    if (MAKE(&output)) // <- second
        goto drop_input;
    if (MAKE(&scratch)) { // <- third
        if (REPAIRED)
            goto drop_output;
        goto drop_input;
    }
    status = 0;
    DROP(scratch);
drop_output:
    DROP(output);
drop_input:
    DROP(input);
done:
    return status;
}

MAIN(REQUIRE(work() == 0))
