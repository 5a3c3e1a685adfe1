/* usage: meets_failure cope|quit|leak|crash [_exit|crash]. The second word is its usual end. */
#include "any_api.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define IS(index, word) ((index) < count && strcmp(arguments[index], word) == 0)

static volatile int *volatile nowhere;

static bool make_second(buffer *second)
{
    return !MAKE(second);
}

int main(int count, char **arguments)
{
    buffer first, second;
    OPEN();
    CHECK(MAKE(&first));
    bool has_both = make_second(&second);
    if (has_both)
        DROP(second);
    else if (IS(1, "quit"))
        exit(1);
    else if (IS(1, "crash"))
        *nowhere = 1;
    if (has_both || IS(1, "cope"))
        DROP(first);
    CLOSE();
    if (IS(2, "crash"))
        *nowhere = 1;
    if (IS(2, "_exit"))
        _exit(0);
}
