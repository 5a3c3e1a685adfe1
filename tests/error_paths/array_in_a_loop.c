/*
 * Only a failure after the first round has something to lose.
 * finds: leak 1 at each if each
 */
#include "any_api.h"

static void work(void)
{
    buffer tiles[4];
    int made = 0;
    while (made < 4 && !MAKE(&tiles[made])) // <- each
        made++;
    for (int i = 0; i < made && (REPAIRED || made == 4); i++)
        DROP(tiles[i]);
}

MAIN(work())
