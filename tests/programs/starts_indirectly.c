/*
 * usage: starts_indirectly WAY PROGRAM PLUGIN keep|drop. Runs `PROGRAM 0`, with or without the
 * environment. PLUGIN is this file as a library.
 */
#include "check.h"

#include <dlfcn.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#define IS(name) (strcmp(way, name) == 0)

int start(const char *file, char *const words[], char *const variables[]);
int start(const char *file, char *const words[], char *const variables[])
{
    return execve(file, words, variables);
}

static void *find_exec(const char *way, void *libc, const char *plugin)
{
    if (IS("handle"))
        return dlsym(libc, "execve");
    if (IS("default"))
        return dlsym(RTLD_DEFAULT, "execve");
    if (IS("versioned"))
        return dlvsym(libc, "execveat", "GLIBC_2.34");
    return dlsym(dlopen(plugin, RTLD_DEEPBIND | (IS("deep-now") ? RTLD_NOW : RTLD_LAZY)), "start");
}

int main(int count, char **arguments)
{
    REQUIRE(count == 5);
    const char *way = arguments[1];
    char *words[] = {"linker", arguments[2], "0", NULL}, *line;
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    if (strcmp(arguments[4], "drop") == 0)
        unsetenv("LD_PRELOAD");
    if (IS("wordexp")) {
        REQUIRE(asprintf(&line, "a \"$(%s 0)\"", words[1]) > 0);
        return wordexp(line, &(wordexp_t){0}, 0);
    }
    if (IS("linker")) {
        Dl_info linker;
        REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "_rtld_global"), &linker));
        return execv(linker.dli_fname, words);
    }
    if (IS("old-spawn") || IS("old-handle")) {
        __typeof__(posix_spawn) *spawn =
            dlvsym(IS("old-spawn") ? RTLD_DEFAULT : libc, "posix_spawn", "GLIBC_2.2.5");
        int status;
        return spawn(NULL, words[1], NULL, NULL, words + 1, environ) || wait(&status) < 0 || status;
    }
    void *exec = find_exec(way, libc, arguments[3]);
    return IS("versioned") ? ((__typeof__(execveat) *)exec)(-1, words[1], words + 1, environ, 0)
                           : ((__typeof__(execve) *)exec)(words[1], words + 1, environ);
}
