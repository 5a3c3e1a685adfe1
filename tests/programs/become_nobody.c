/* usage: become_nobody COMMAND... Gives up root, in a sandbox that has no other tool for that. */
#include <grp.h>
#include <stdio.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

int main(int count, char **arguments)
{
    if (getuid() != 0 || (!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY)))
        execv(arguments[1], &arguments[1]);
    perror(arguments[1]);
    return 126;
}
