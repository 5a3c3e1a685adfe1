/* usage: starts_command FUNCTION keep|drop. Starts a shell that prints its arguments and $WORD. */
#include "check.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef OLD_SPAWN
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");
#endif

/* More arguments than fit in registers. */
#define SCRIPT "echo $* $WORD"
#define WORDS "sh", "-c", SCRIPT, "sh", "1", "2", "3", "4", "5", "6", NULL
#define IS(name) (strcmp(function, name) == 0)

static char *words[] = {WORDS};

static void spawn(const char *function, char **variables)
{
    pid_t child;
    int status;
    if (IS("posix_spawnp"))
        CHECK(posix_spawnp(&child, "sh", NULL, NULL, words, variables));
    else
        CHECK(posix_spawn(&child, IS("posix_spawn") ? "/bin/sh" : function, NULL, NULL, words,
                          variables));
    exit(waitpid(child, &status, 0) != child || status);
}

/* These are given their environment, so ours is no guide. */
static void start_with(const char *function, char **variables)
{
    if (IS("execle"))
        execle("/bin/sh", WORDS, variables);
    if (IS("execve"))
        execve("/bin/sh", words, variables);
    if (IS("execvpe"))
        execvpe("sh", words, variables);
    if (IS("execveat"))
        execveat(AT_FDCWD, "/bin/sh", words, variables, 0);
    if (IS("fexecve"))
        fexecve(open("/bin/sh", O_RDONLY), words, variables);
    if (strstr(function, "spawn"))
        spawn(function, variables);
}

int main(int count, char **arguments)
{
    const char *function = arguments[1];
    char **variables = strcmp(arguments[2], "keep") == 0 ? environ : (char *[]){"WORD=new", NULL};
    start_with(function, variables);
    environ = variables;
    if (IS("execl"))
        execl("/bin/sh", WORDS);
    if (IS("execlp"))
        execlp("sh", WORDS);
    if (IS("execv"))
        execv("/bin/sh", words);
    if (IS("execvp"))
        execvp("sh", words);
    if (IS("popen"))
        exit(pclose(popen("set 1 2 3 4 5 6; " SCRIPT, "w")));
    exit(!IS("system") || system("set 1 2 3 4 5 6; " SCRIPT));
}
