/* A preload that makes the reporter take well over a second to open each ledger. */
#include <time.h>

int flock(int descriptor, int operation)
{
    struct timespec left = {1, 600000000};
    while (nanosleep(&left, &left) != 0)
        continue;
    return 0;
}
