/*
 * The hooks on the C library's functions that start a command, fork or exit. They note each command
 * that is started, and change nothing about it. A hook that starts a command may run in the child
 * of a vfork, so it takes no lock and leaves nothing allocated.
 */
#include "entry/libc/hooks.h"
#include "process/children.h"
#include "process/injection.h"
#include "process/run_log.h"
#include "process/session.h"

#include <alloca.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

/* Every exec that returns has failed. */
#define EXEC(call, ...)                                         \
    const struct command command = {__VA_ARGS__};               \
    bool is_noted = children_note_start(&command, getpid(), 0); \
    int result = call;                                          \
    if (is_noted)                                               \
        children_note_failed_start(&command, getpid());         \
    return result

int hook_execv(const char *file, char *const arguments[])
{
    EXEC(NEXT(execv)(file, arguments), AT_FDCWD, file, false, NULL, arguments, environ);
}

int hook_execvp(const char *file, char *const arguments[])
{
    EXEC(NEXT(execvp)(file, arguments), AT_FDCWD, file, true, NULL, arguments, environ);
}

int hook_execve(const char *file, char *const arguments[], char *const environment[])
{
    EXEC(NEXT(execve)(file, arguments, environment), AT_FDCWD, file, false, NULL, arguments,
         environment);
}

int hook_execvpe(const char *file, char *const arguments[], char *const environment[])
{
    EXEC(NEXT(execvpe)(file, arguments, environment), AT_FDCWD, file, true, NULL, arguments,
         environment);
}

int hook_execveat(int folder, const char *file, char *const arguments[], char *const environment[],
                  int flags)
{
    EXEC(NEXT(execveat)(folder, file, arguments, environment, flags), folder, file, false, NULL,
         arguments, environment);
}

int hook_fexecve(int file, char *const arguments[], char *const environment[])
{
    EXEC(NEXT(fexecve)(file, arguments, environment), file, "", false, NULL, arguments,
         environment);
}

enum list_ending {
    LIST_ONLY,
    LIST_AND_PATH,
    LIST_AND_ENVIRONMENT,
};

/* Variadic arguments cannot be passed on, so they become an array, as in the C library. */
static int exec_list(enum list_ending ending, const char *file, const char *first, va_list rest)
{
    va_list counted;
    size_t count = 1;
    va_copy(counted, rest);
    while (va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return ending == LIST_AND_ENVIRONMENT ? hook_execve(file, arguments, va_arg(rest, char **))
           : ending == LIST_AND_PATH      ? hook_execvp(file, arguments)
                                          : hook_execv(file, arguments);
}

#define DEFINE_LIST_HOOK(name, ending)                        \
    int hook_##name(const char *file, const char *first, ...) \
    {                                                         \
        va_list rest;                                         \
        va_start(rest, first);                                \
        int result = exec_list(ending, file, first, rest);    \
        va_end(rest);                                         \
        return result;                                        \
    }
DEFINE_LIST_HOOK(execl, LIST_ONLY)
DEFINE_LIST_HOOK(execlp, LIST_AND_PATH)
DEFINE_LIST_HOOK(execle, LIST_AND_ENVIRONMENT)

/*
 * The child's pid is known only after the call, when the child may have logged its arrival already.
 * So the start is logged with the time from before the call.
 */
static int spawn(__typeof__(posix_spawn) *next, pid_t *wanted, const struct command *command,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes)
{
    pid_t own, *child = wanted ? wanted : &own;
    uint64_t began = run_log_now();
    int error =
        next(child, command->file, actions, attributes, command->arguments, command->environment);
    if (!error)
        children_note_start(command, *child, began);
    return error;
}

int hook_posix_spawn(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,
                     const posix_spawnattr_t *attributes, char *const arguments[],
                     char *const environment[])
{
    return spawn(NEXT(posix_spawn), child,
                 &(struct command){AT_FDCWD, file, false, NULL, arguments, environment}, actions,
                 attributes);
}

int hook_posix_spawnp(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,
                      const posix_spawnattr_t *attributes, char *const arguments[],
                      char *const environment[])
{
    return spawn(NEXT(posix_spawnp), child,
                 &(struct command){AT_FDCWD, file, true, NULL, arguments, environment}, actions,
                 attributes);
}

#define DEFINE_REPLACED_SPAWN(name, version)                                                      \
    int hook_replaced_##name(                                                                     \
        pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,                \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])  \
    {                                                                                             \
        bool is_in_path = strcmp(#name, "posix_spawnp") == 0;                                     \
        return spawn(elf_find_replaced_function(#name), child,                                    \
                     &(struct command){AT_FDCWD, file, is_in_path, NULL, arguments, environment}, \
                     actions, attributes);                                                        \
    }
REPLACED_LIBC_HOOKS(DEFINE_REPLACED_SPAWN)

static struct command shell_command(const char *line)
{
    return (struct command){AT_FDCWD, "/bin/sh", false, line, NULL, environ};
}

FILE *hook_popen(const char *line, const char *mode)
{
    const struct command command = shell_command(line);
    uint64_t began = run_log_now();
    FILE *stream = NEXT(popen)(line, mode);
    if (stream)
        children_note_start(&command, 0, began);
    return stream;
}

int hook_system(const char *line)
{
    const struct command command = shell_command(line);
    bool is_noted = line && children_note_start(&command, 0, 0);
    int status = NEXT(system)(line);
    if (is_noted && status == -1)
        children_note_failed_start(&command, 0);
    else if (is_noted)
        children_note_end(0, line, status);
    return status;
}

static bool substitutes_command(const char *words)
{
    char quote = '\0';
    for (const char *c = words; *c; c++) {
        if (*c == quote)
            quote = '\0';
        else if (quote == '\'')
            continue;
        else if (*c == '\\' && c[1])
            c++;
        else if (!quote && (*c == '\'' || *c == '"'))
            quote = *c;
        else if (*c == '`' || (*c == '$' && c[1] == '(' && c[2] != '('))
            return true;
    }
    return false;
}

/*
 * wordexp's shells get only parts of the words, so their arrivals could not be paired with this
 * start. It is therefore logged only if the recorder is known not to reach them.
 */
int hook_wordexp(const char *words, wordexp_t *result, int flags)
{
    const struct command command = shell_command(words);
    if (!(flags & WRDE_NOCMD) && substitutes_command(words) && !children_would_be_reached(environ))
        children_note_start(&command, 0, 0);
    return NEXT(wordexp)(words, result, flags);
}

/* Unlike fork, _Fork runs no fork handlers. It is the one that signal handlers are meant to use. */
pid_t hook__Fork(void)
{
    pid_t child = NEXT(_Fork)();
    if (child == 0)
        session_note_fork();
    return child;
}

/*
 * Only status 0 leads to a search for holders. Any other may come from a crash handler or a
 * watchdog, which must not be held up.
 */
void hook__exit(int status)
{
    __builtin_unwind_init();
    if ((status & 0xff) == 0)
        session_leave_at_once();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

void hook__Exit(int status)
{
    hook__exit(status);
}

void *route_exit(uintptr_t live_stack)
{
    injection_note_exit_call();
    session_begin_exit(live_stack, BY_MACHINE((const uintptr_t *)live_stack, NULL));
    return elf_find_system_function("exit");
}
