/* Starts its arguments with one more LD_PRELOAD at the end of the environment. */
#include <unistd.h>

int main(int count, char **arguments)
{
    static char *variables[4096];
    size_t kept = 0;
    for (; environ[kept]; kept++)
        variables[kept] = environ[kept];
    variables[kept] = "LD_PRELOAD=libm.so.6";
    return execve(arguments[1], arguments + 1, variables);
}
