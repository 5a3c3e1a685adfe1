/* This may run in the child of a vfork, so it takes no lock and leaves nothing allocated. */
#include "entry/exec_hooks.h"

#include "base/settings.h"
#include "base/words.h"
#include "common/option_table.h"
#include "linker/elf_image.h"
#include "process/children.h"
#include "process/injection.h"
#include "process/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DESCRIBE(name, ...) {#name, __VA_ARGS__},
static const struct exec_function {
    const char *name;
    unsigned command;
    unsigned arguments;
    unsigned environment;
    bool searches;
} functions[] = {EXEC_FUNCTIONS(DESCRIBE)};

static char *const *environment_of(const struct exec_function *function, const uintptr_t *words)
{
    unsigned place = function->environment;
    if (place == NO_ARGUMENT)
        return environ;
    if (place == AFTER_LIST)
        for (place = 2; words_argument(words, place - 1);)
            place++;
    return (char *const *)words_argument(words, place);
}

static bool has_variable(char *const *environment, const char *start, const char *part)
{
    for (; environment && *environment; environment++)
        if (strncmp(*environment, start, strlen(start)) == 0 && strstr(*environment, part))
            return true;
    return false;
}

static bool is_program(const char *path)
{
    struct stat status;
    return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void search_path(struct writer start, const char *command)
{
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        struct writer path = start;
        const char *first = folders;
        for (; *folders && *folders != ':'; folders++)
            write_text(&path, (char[]){*folders, '\0'});
        write_text(&path, folders > first ? "/" : "./");
        write_text(&path, command);
        if (!*folders || is_program(start.at))
            return;
    }
}

static void find_file(struct writer path, const struct exec_function *function,
                      const uintptr_t *words)
{
    const char *command = function->command == SHELL_LINE ? "/bin/sh"
                          : function->command == NO_ARGUMENT
                              ? ""
                              : (const char *)words_argument(words, function->command);
    bool takes_descriptor = function->command == NO_ARGUMENT || function->arguments == 2;
    if (command && function->searches && !strchr(command, '/')) {
        search_path(path, command);
    } else if (command) {
        if (takes_descriptor && *command != '/' && (int)words[0] != AT_FDCWD) {
            write_text(&path, "/proc/self/fd/");
            write_number(&path, (uint32_t)words[0], 10);
            write_text(&path, *command ? "/" : "");
        }
        write_text(&path, command);
    }
}

static void join_arguments(struct writer writer, const struct exec_function *function,
                           const uintptr_t *words)
{
    const char *const *list = function->arguments < IN_LIST
                                  ? (const char *const *)words_argument(words, function->arguments)
                                  : NULL;
    if (function->arguments == SHELL_LINE && words[0])
        write_text(&writer, (const char *)words[0]);
    for (unsigned i = 0; list || function->arguments == IN_LIST; i++) {
        const char *argument = list ? list[i] : (const char *)words_argument(words, i + 1);
        if (!argument)
            break;
        write_text(&writer, i ? argument : "");
        write_text(&writer, " ");
    }
}

static SELDOM void inspect(const struct exec_function *function, const uintptr_t *words)
{
    char *const *environment = environment_of(function, words);
    /* The id may be that of another run, nested in this one, which then makes its own report. */
    bool keeps_recorder = has_variable(environment, "LD_PRELOAD=", basename(elf_own_path())) &&
                          has_variable(environment, RUN_VARIABLE "=", ":");
    /* Not on the stack, which may be a fiber's. */
    struct child *child = memory_map(sizeof *child);
    if (!child)
        return;
    find_file(WRITER(child->path), function, words);
    /* A spawn's file actions are opaque, and may change the folder first. */
    bool may_be_elsewhere = strstr(function->name, "spawn") && words[2] && *child->path != '/';
    /* Some programs search PATH by trying each folder in turn. */
    if ((may_be_elsewhere || is_program(child->path)) &&
        (!keeps_recorder || children_may_ignore_preload(child->path))) {
        join_arguments(WRITER(child->arguments), function, words);
        children_mark_unchecked(child, keeps_recorder,
                                strstr(function->name, "exec") ? getpid() : 0);
    }
    munmap(child, sizeof *child);
}

void *route_exec(const uintptr_t *words, uint32_t number)
{
    int saved_errno = errno;
    if (settings.run_id)
        inspect(&functions[number], words);
    void *next = elf_find_system_function(functions[number].name);
    errno = saved_errno;
    return next;
}

void *route_exit(uintptr_t live_stack)
{
    injection_note_exit_call();
    session_begin_exit(live_stack);
    return elf_find_system_function("exit");
}
