/*
 * finds: leak 1 at first if third
 * finds: leak 1 at second if third
 */
#include "any_api.h"

static int make_pool(buffer *pool)
{
    if (MAKE(&pool[0])) // <- first
        return -1;
    if (MAKE(&pool[1])) { // <- second
        DROP(pool[0]);
        return -1;
    }
    if (MAKE(&pool[2])) { // <- third
        for (int i = 0; REPAIRED && i < 2; i++)
            DROP(pool[i]);
        return -1;
    }
    return 0;
}

static void work(void)
{
    buffer pool[3];
    for (int i = make_pool(pool) ? 0 : 3; i > 0; i--)
        DROP(pool[i - 1]);
}

MAIN(work())
