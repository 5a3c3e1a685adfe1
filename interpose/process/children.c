#include "process/children.h"

#include "api/api.h"
#include "base/base.h"
#include "base/settings.h"
#include "common/option_table.h"
#include "linker/loader.h"
#include "process/run_log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096,
    PAGES_REMEMBERED = 16,
};

/* Working space, which is mapped for each start since the stack may be small. */
struct description {
    uintptr_t readable_pages[PAGES_REMEMBERED];
    char folder[PATH_MAX];
    char file[PATH_MAX];
    char arguments[4 * PATH_MAX];
    char text[4 * PATH_MAX];
};

static bool is_under_valgrind; /* valgrind would report each probe as the program's mistake */

/* The real call answers a bad pointer with EFAULT, so reading that pointer here must not crash. */
static bool can_read(struct description *seen, const void *address)
{
    uintptr_t page = (uintptr_t)address / SMALLEST_PAGE,
              *known = &seen->readable_pages[page % PAGES_REMEMBERED];
    if (page && *known != page && (is_under_valgrind || memory_is_readable((uintptr_t)address)))
        *known = page;
    return page && *known == page;
}

static void copy_text(struct description *seen, struct writer *writer, const char *text)
{
    while (writer->at < writer->end && can_read(seen, text) && *text)
        *writer->at++ = *text++;
    *writer->at = '\0';
}

static const char *item_at(struct description *seen, char *const *item)
{
    return can_read(seen, item) && can_read(seen, (const char *)(item + 1) - 1) ? *item : NULL;
}

/* The dynamic linker takes the last LD_PRELOAD, whereas getenv takes the first of a name. */
static const char *value_of(struct description *seen, char *const *environment, const char *start,
                            bool takes_last)
{
    const char *value = NULL;
    size_t length = strlen(start);
    for (const char *entry; (takes_last || !value) && (entry = item_at(seen, environment++));) {
        copy_text(seen, &(struct writer){seen->text, seen->text + length}, entry);
        value = strcmp(seen->text, start) == 0 ? entry + length : value;
    }
    copy_text(seen, &WRITER(seen->text), value);
    return seen->text;
}

/*
 * Finds what might keep the recorder out of the command, so that the report can name a cause.
 * Whether the command is in fact seen, only its own recorder can say. Returns RUN_EVENTS for a
 * command that belongs to another, nested run.
 */
static enum run_event kind_of_start(struct description *seen, char *const *environment)
{
    const char *run = value_of(seen, environment, RUN_VARIABLE "=", false);
    size_t id_length = strcspn(run, ":");
    bool has_run = run[id_length], is_this_run = id_length == strlen(settings.run_id) &&
                                                 strncmp(run, settings.run_id, id_length) == 0;
    if (!has_run ||
        !strstr(value_of(seen, environment, "LD_PRELOAD=", true), basename(elf_own_path())))
        return RUN_START_WITHOUT_VARIABLES;
    return !is_this_run                             ? RUN_EVENTS
           : access(elf_own_path(), R_OK) != 0      ? RUN_START_WITHOUT_LIBRARY
           : access(settings.ledger_dir, W_OK) != 0 ? RUN_START_WITHOUT_FOLDER
                                                    : RUN_START;
}

static bool is_program(const char *path)
{
    struct stat status;
    return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void search_path(struct writer start, const char *name)
{
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        struct writer path = start;
        const char *first = folders;
        for (; *folders && *folders != ':'; folders++)
            write_text(&path, (char[]){*folders, '\0'});
        write_text(&path, folders > first ? "/" : "./");
        write_text(&path, name);
        if (!*folders || is_program(start.at))
            return;
    }
}

static void find_file(struct description *seen, const struct command *command)
{
    struct writer path = WRITER(seen->file);
    copy_text(seen, &WRITER(seen->text), command->file);
    if (command->is_in_path && !strchr(seen->text, '/')) {
        search_path(path, seen->text);
        return;
    }
    if (command->folder != AT_FDCWD && *seen->text != '/') {
        char link[32];
        struct writer writer = WRITER(link);
        write_text(&writer, "/proc/self/fd/");
        write_number(&writer, (uint32_t)command->folder, 10);
        ssize_t length = readlink(link, path.at, sizeof seen->file - 1);
        path.at += length > 0 ? length : 0;
        write_text(&path, *seen->text ? "/" : "");
    }
    write_text(&path, seen->text);
    /* The link is resolved here, since in the reporter /proc/self would mean the reporter. */
    if (strncmp(seen->text, "/proc/self/", strlen("/proc/self/")) == 0) {
        ssize_t length = readlink(seen->text, seen->file, sizeof seen->file - 1);
        seen->file[length > 0 ? (size_t)length : strlen(seen->file)] = '\0';
    }
}

static void join_arguments(struct description *seen, const struct command *command)
{
    struct writer writer = WRITER(seen->arguments);
    copy_text(seen, &writer, command->line);
    char *const *next = command->arguments;
    if (!item_at(seen, next))
        return;
    for (const char *argument; writer.at < writer.end && (argument = item_at(seen, ++next));) {
        write_text(&writer, " ");
        copy_text(seen, &writer, argument);
    }
    write_text(&writer, " ");
}

static bool describe_start(struct description *seen, const struct command *command,
                           struct run_log_entry entry)
{
    find_file(seen, command);
    /* Some programs search PATH by trying to run the name in each folder. */
    bool is_absent = !entry.unix_ns && command->folder == AT_FDCWD &&
                     access(seen->file, F_OK) != 0 && errno == ENOENT;
    if (is_absent || (entry.event = kind_of_start(seen, command->environment)) == RUN_EVENTS)
        return false;
    syscall(SYS_getcwd, seen->folder, sizeof seen->folder);
    join_arguments(seen, command);
    entry.folder = seen->folder;
    entry.file = seen->file;
    entry.arguments = seen->arguments;
    return run_log_add(entry);
}

bool children_note_start(const struct command *command, pid_t pid, uint64_t unix_ns)
{
    int saved_errno = errno;
    children_note_arrival(NULL);
    struct description *seen = run_log_is_open() ? memory_map(sizeof *seen) : NULL;
    bool is_noted = seen && describe_start(seen, command,
                                           (struct run_log_entry){.pid = pid, .unix_ns = unix_ns});
    if (seen)
        munmap(seen, sizeof *seen);
    errno = saved_errno;
    return is_noted;
}

bool children_would_be_reached(char *const *environment)
{
    int saved_errno = errno;
    children_note_arrival(NULL);
    struct description *seen = run_log_is_open() ? memory_map(sizeof *seen) : NULL;
    bool is_reached = !seen || kind_of_start(seen, environment) == RUN_START;
    if (seen)
        munmap(seen, sizeof *seen);
    errno = saved_errno;
    return is_reached;
}

void children_note_failed_start(const struct command *command, pid_t pid)
{
    run_log_add((struct run_log_entry){RUN_START_FAILED, pid, .arguments = command->line});
}

void children_note_end(pid_t pid, const char *line, int wait_status)
{
    char status[16];
    bool has_exited = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) != STATUS_NOT_LOADED;
    if (!WIFSIGNALED(wait_status) && !WIFEXITED(wait_status))
        return;
    write_number(&WRITER(status), (uint32_t)(has_exited ? WEXITSTATUS(wait_status) : wait_status),
                 10);
    run_log_add((struct run_log_entry){has_exited ? RUN_EXITED : RUN_ENDED, pid, .file = status,
                                       .arguments = line});
}

/*
 * Logs each API that an earlier preload implements. The dynamic linker gives a call to the first
 * preload that has the function, so the recorder would not see that API's calls.
 */
static void note_earlier_runtimes(const char *program)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && (map = map->l_next) && map->l_ld != _DYNAMIC) {
        const struct elf_image earlier = {.bias = map->l_addr, .dynamic = map->l_ld};
        for (const struct api *api = apis; api < apis + API_COUNT; api++)
            if (elf_find_function(&earlier, api->marker) && !elf_is_recorder(&earlier))
                run_log_add((struct run_log_entry){RUN_OVERSHADOWED, getpid(), 0, api->name,
                                                   program, map->l_name});
    }
}

/* Returns LINE if these are the arguments that system and popen pass: sh -c [--] LINE. */
static const char *shell_line(char *const *arguments)
{
    if (!arguments || !arguments[0] || !arguments[1] || strcmp(arguments[0], "sh") != 0 ||
        strcmp(arguments[1], "-c") != 0 || !arguments[2])
        return NULL;
    return arguments[3] ? arguments[3] : arguments[2];
}

void children_note_arrival(char *const *arguments)
{
    static bool has_arrived;
    static char own_file[PATH_MAX];
    if (LOAD(has_arrived) || __atomic_exchange_n(&has_arrived, true, __ATOMIC_SEQ_CST))
        return;
    int saved_errno = errno;
    settings_capture();
    run_log_open();
    if (run_log_is_open()) {
        is_under_valgrind = loader_is_under_valgrind();
        const char *program = readlink("/proc/self/exe", own_file, sizeof own_file - 1) > 0
                                  ? own_file
                                  : (const char *)getauxval(AT_EXECFN);
        run_log_add((struct run_log_entry){RUN_ARRIVED, getpid(), .file = program,
                                           .arguments = shell_line(arguments)});
        note_earlier_runtimes(program);
    }
    errno = saved_errno;
}
