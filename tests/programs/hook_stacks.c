/*
 * usage: hook_stacks WHAT PLUGIN
 * Calls one function that the recorder stands in front of, from a signal handler that has a stack
 * of its own, in a UTF-8 locale and with handles live. Prints how much of that stack was used.
 */
#include "opencl_setup.h"
#include "other_stack.h"
#include "refaudit.h"

#include <dlfcn.h>
#include <locale.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIZE = 256 << 10,
    PAINT = 0x5a,
};

#define IS(name) (strcmp(what, name) == 0)

static const char *what;
static void *plugin;
static char *stack;

static void call_it(int number)
{
    pid_t child;
    if (IS("exit"))
        exit(0);
    if (IS("exec"))
        REQUIRE(execl("/etc/passwd", "x", NULL) && execlp("absent-command", "x", NULL));
    if (IS("spawn"))
        CHECK(posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", "kill $$", NULL},
                           environ) ||
              waitpid(child, NULL, __WALL) != child);
    if (IS("system"))
        REQUIRE(system("kill $$") && !pclose(popen("true", "r")));
    if (IS("dlopen"))
        REQUIRE(dlopen("libm.so.6", RTLD_NOW | RTLD_DEEPBIND));
    if (IS("dlsym"))
        REQUIRE(dlsym(RTLD_DEFAULT, "clCreateContext") && dlsym(RTLD_NEXT, "clFinish"));
    if (IS("dlclose"))
        CHECK(dlclose(plugin));
    if (IS("report"))
        refaudit_report_since(0);
}

/* A preload's report comes after every handler of the program's, but before its streams are
 * flushed. */
static ssize_t print_use(void *cookie, const char *bytes, size_t size)
{
    size_t untouched = 0;
    char digits[] = "000000\n";
    while (stack[untouched] == PAINT)
        untouched++;
    for (size_t used = SIZE - untouched, i = 6; i-- > 0; used /= 10)
        digits[i] = (char)('0' + used % 10);
    return write(STDOUT_FILENO, digits, strlen(digits)) > 0 ? (ssize_t)size : -1;
}

int main(int count, char **arguments)
{
    what = arguments[1];
    plugin = dlopen(arguments[2], RTLD_NOW);
    REQUIRE(plugin && setlocale(LC_ALL, "C.UTF-8"));
    stack = memset(stack_make(SIZE), PAINT, SIZE);
    fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = print_use}));
    gpu_open();
    CHECK(sigaltstack(&(stack_t){stack, 0, SIZE}, NULL));
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = call_it, .sa_flags = SA_ONSTACK},
                    NULL));
    return raise(SIGUSR1);
}
