/* With -DLOOKS_UP="name" it has that name in it, as a program that opens a driver itself has. */
#include <stdio.h>

int main(void)
{
#ifdef LOOKS_UP
    puts(LOOKS_UP);
#endif
}
