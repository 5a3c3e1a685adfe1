/* This may run in the child of a vfork, so it takes no lock and allocates nothing. */
#include "entry/exec_hooks.h"

#include "base/base.h"
#include "base/settings.h"
#include "base/words.h"
#include "common/ledger_format.h"
#include "common/option_table.h"
#include "linker/elf_image.h"
#include "process/session.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 160
};

#define DESCRIBE(name, command, environment) {#name, command, environment},
static const struct exec_function {
    const char *name;
    unsigned command;
    unsigned environment;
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

static SELDOM void mark_unchecked(const char *command)
{
    char name[NAME_MAX];
    struct writer writer = {name, name + LONGEST_NAME};
    write_text(&writer, "refaudit-");
    write_text(&writer, settings.run_id);
    write_text(&writer, "-");
    write_text(&writer, basename(command));
    stpcpy(writer.at, UNCHECKED_SUFFIX);
    /* Not open() and close(), which are cancellation points. */
    long folder = syscall(SYS_openat, AT_FDCWD, settings.ledger_dir, O_PATH | O_CLOEXEC);
    if (folder < 0)
        return;
    long file = syscall(SYS_openat, folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        syscall(SYS_close, file);
    syscall(SYS_close, folder);
}

static void inspect(const struct exec_function *function, const uintptr_t *words)
{
    char *const *environment = environment_of(function, words);
    /* The id may be that of another run, nested in this one, which then makes its own report. */
    if (has_variable(environment, "LD_PRELOAD=", basename(elf_own_path())) &&
        has_variable(environment, RUN_VARIABLE "=", ":"))
        return;
    const char *command = function->command == NO_ARGUMENT
                              ? NULL
                              : (const char *)words_argument(words, function->command);
    /* A search of PATH tries each folder in turn. */
    if (command && *command == '/' && access(command, X_OK) != 0)
        return;
    mark_unchecked(command ? command : "");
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
    session_begin_exit(live_stack);
    return elf_find_system_function("exit");
}
