/* Keeps a lock on its own file while it starts itself, and gives a wait a bad pointer. */
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    int file = open(arguments[0], O_RDONLY);
    struct flock lock = {.l_type = count > 1 ? F_WRLCK : F_RDLCK};
    CHECK(fcntl(file, count > 1 ? F_GETLK : F_SETLK, &lock));
    if (count > 1)
        return puts(lock.l_type == F_UNLCK ? "unlocked" : "locked") < 0;
    pid_t child;
    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, (char *[]){arguments[0], "child", NULL},
                      environ));
    REQUIRE(waitpid(child, (int *)8, 0) < 0 && errno == EFAULT);
}
