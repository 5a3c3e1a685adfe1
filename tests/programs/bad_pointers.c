/* Gives the functions that start commands a bad pointer in each place, and prints their errors. */
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, printf("%s: %d", #call, call), printf(" %d\n", errno))

int main(void)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *wild = pages + 4096, *endless = memset(wild - 8, 'x', 8);
    char *good[] = {"true", NULL}, *with_wild[] = {"true", wild, NULL},
         *with_endless[] = {"true", endless, NULL};
    pid_t child;
    CHECK(mprotect(wild, 4096, PROT_NONE));
    SHOW(execve(wild, good, environ));
    SHOW(execve(endless, good, environ));
    SHOW(execve("/bin/true", (char **)wild, environ));
    SHOW(execve("/bin/true", with_wild, environ));
    SHOW(execve("/bin/true", with_endless, environ));
    SHOW(execve("/bin/true", good, (char **)wild));
    SHOW(execve("/bin/true", good, with_wild));
    SHOW(execv("/bin/true", (char **)8));
    SHOW(execvp("true", with_wild));
    SHOW(execl("/bin/true", "true", wild, NULL));
    SHOW(execveat(AT_FDCWD, wild, good, environ, 0));
    SHOW(fexecve(open("/bin/true", O_RDONLY), with_wild, environ));
    SHOW(posix_spawn(&child, wild, NULL, NULL, good, environ));
    SHOW(posix_spawn(&child, "/bin/true", NULL, NULL, good, with_wild));
}
