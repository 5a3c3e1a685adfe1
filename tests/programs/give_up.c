/* Built with -Dexit=give_up, it turns a program's exit into an abort. */
#include <stdlib.h>

void give_up(int status)
{
    abort();
}
