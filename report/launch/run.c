#include "launch/run.h"

#include "base/text.h"
#include "launch/dotnet_maps.h"
#include "launch/installation.h"
#include "launch/unchecked.h"
#include "read/inputs.h"
#include "read/ledger_file.h"
#include "symbols/jit/jit.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
    ARRIVAL_STEPS = 10,
    ARRIVAL_STEP_US = 20000,
};

static void choose_id(struct run *run)
{
    uint64_t random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = hash_number((uint64_t)time(NULL), (uint64_t)getpid());
    snprintf(run->id, sizeof run->id, "%012" PRIx64, random >> 16);
}

static void make_ledger_folder(struct run *run, const char *asked)
{
    char *path =
        asked ? pool_text(asked) : pool_format("%s/refaudit-XXXXXX", inputs_temporary_folder());
    for (char *slash = asked ? strchr(path + 1, '/') : NULL; slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    if (!asked) {
        /*
         * If no folder can be made, the command still runs. A process that then cannot create its
         * ledger will say so.
         */
        run->is_temporary = mkdtemp(path) && realpath(path, run->folder);
        if (!run->is_temporary)
            snprintf(run->folder, sizeof run->folder, "%s", inputs_temporary_folder());
        return;
    }
    struct stat status;
    if ((mkdir(path, 0777) != 0 && errno != EEXIST) || !realpath(path, run->folder)) {
        if (errno != EROFS && errno != ENOSPC && errno != EDQUOT)
            fail("--ledger-dir %s: %s", asked, strerror(errno));
        snprintf(run->folder, sizeof run->folder, "%s", asked);
    } else if (stat(run->folder, &status) != 0 || !S_ISDIR(status.st_mode)) {
        fail("--ledger-dir %s: %s", asked, strerror(ENOTDIR));
    }
}

/*
 * Opens an abstract socket that is named after the run. A process that cannot write a ledger has no
 * other way to say that it went unchecked.
 */
static void listen_for_distress(struct run *run)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, run->id, strlen(run->id));
    run->distress_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bind(run->distress_socket, (struct sockaddr *)&address,
             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(run->id))) != 0) {
        close(run->distress_socket);
        run->distress_socket = -1;
    }
}

static void collect_distress(const struct run *run, struct report *report)
{
    struct ledger_distress distress;
    while (recv(run->distress_socket, &distress, sizeof distress, 0) == sizeof distress)
        unchecked_note_lack_of_ledger(report, distress.pid, run->folder, distress.error_number);
}

/* LD_PRELOAD has no quoting, so a path with a space or a colon is replaced by a symbolic link. */
static const char *preloadable_recorder(struct run *run, const char *recorder)
{
    if (!strpbrk(recorder, " :"))
        return recorder;
    const char *base =
        strpbrk(inputs_temporary_folder(), " :") ? "/tmp" : inputs_temporary_folder();
    run->link_folder = mkdtemp(pool_format("%s/refaudit-link-XXXXXX", base));
    const char *link = run->link_folder ? pool_format("%s/librefaudit.so", run->link_folder) : NULL;
    if (!link || symlink(recorder, link) != 0)
        fail("cannot preload %s, whose path has a space or colon: %s", recorder, strerror(errno));
    return link;
}

static void prepend_variable(const char *name, const char *value)
{
    const char *old = getenv(name);
    setenv(name, old && *old ? pool_format("%s:%s", value, old) : value, true);
}

void run_open(struct run *run, const char *folder)
{
    const char *recorder = installation_recorder();
    *run = (struct run){0};
    choose_id(run);
    make_ledger_folder(run, folder);
    listen_for_distress(run);
    run->recorder = preloadable_recorder(run, recorder);
}

static const char *prefix_of(const struct run *run)
{
    return pool_format("refaudit-%s-", run->id);
}

static const char *maps_folder_of(const struct run *run)
{
    return pool_format("%s/%s" JIT_MAPS_NAME, run->folder, prefix_of(run));
}

void run_set_environment(const struct run *run, const char *recorder_options)
{
    setenv(RUN_VARIABLE, pool_format("%s:%s", run->id, recorder_options), true);
    /* These variables make Julia write a jitdump, which names its generated code. */
    if (!getenv("ENABLE_JITPROFILING") && access(run->folder, W_OK) == 0) {
        setenv("ENABLE_JITPROFILING", "1", true);
        setenv("JITDUMPDIR", run->folder, true);
    }
    dotnet_maps_request(maps_folder_of(run));
    prepend_variable("LD_PRELOAD", run->recorder);
    prepend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

/* A ledger's name ends with -PID-TIME and the suffix. */
static int32_t pid_of_ledger(const char *path)
{
    /* A removed ledger is reached through a descriptor, whose path has no process id. */
    if (!text_ends_with(path, LEDGER_SUFFIX))
        return ledger_file_pid(path);
    const char *name = text_base_name(path), *time = strrchr(name, '-');
    const char *pid = time ? memrchr(name, '-', (size_t)(time - name)) : NULL;
    return pid ? (int32_t)strtol(pid + 1, NULL, 10) : -1;
}

static void note_endings(text_list ledgers, const struct run_log *log)
{
    /* A process that has called exec has several ledgers. Its ending is written in the last. */
    struct map_entry *last_of_pid = NULL;
    FOR_EACH(path, ledgers)
        *map_slot(&last_of_pid, (uint64_t)pid_of_ledger(*path), 0) = (void *)*path;
    const char *ledger;
    FOR_EACH(killing, log->killings)
        if ((ledger = *map_slot(&last_of_pid, (uint64_t)killing->pid, 0)))
            ledger_file_note_killing(ledger, killing);
    FOR_EACH(exit, log->exits)
        if ((ledger = *map_slot(&last_of_pid, (uint64_t)exit->pid, 0)))
            ledger_file_note_status(ledger, exit->pid, exit->status);
}

struct watch *run_watch(const struct run *run)
{
    return watch_begin(run->folder, prefix_of(run));
}

text_list run_watched_ledgers(struct run *run, struct ledger_killing command, struct watch *watch,
                              struct report *report)
{
    text_list ledgers = {0};
    run->command_end = command;
    inputs_add_files(&ledgers, run->folder, prefix_of(run), LEDGER_SUFFIX);
    if (watch)
        run->rescued = watch_end(watch, &ledgers, report);
    struct run_log log = run_log_read(run->folder, prefix_of(run), command);
    if (command.pid && !command.signal)
        APPEND(log.exits, (struct run_exit){command.pid, run->command_status});
    note_endings(ledgers, &log);
    return ledgers;
}

text_list run_ledgers(struct run *run, struct ledger_killing command)
{
    return run_watched_ledgers(run, command, NULL, NULL);
}

/*
 * Notices files that were deleted during the run. The log names every ledger, so a name without a
 * ledger shows that the ledger was deleted, and a ledger without a name shows that the log was.
 */
static void note_removals(const struct run *run, struct report *report)
{
    struct map_entry *announced = NULL, *rescued = NULL;
    FOR_EACH(name, run->rescued)
        map_add(&rescued, hash_text(0, *name), 0);
    FOR_EACH(name, run->log.ledgers) {
        const char *path = pool_format("%s/%s", run->folder, *name);
        struct stat status;
        map_add(&announced, hash_text(0, *name), 0);
        if (lstat(path, &status) != 0 && map_add(&rescued, hash_text(0, *name), 0))
            report_problem(report,
                           pool_format("%s was removed during the run, so its process went "
                                       "unchecked; give --ledger-dir a folder that nothing cleans",
                                       path));
    }
    FOR_EACH(process, report->processes)
        if ((*process)->calls && text_ends_with((*process)->ledger, LEDGER_SUFFIX) &&
            !run->log.has_lost_entries &&
            map_add(&announced, hash_text(0, text_base_name((*process)->ledger)), 0))
            report_problem(
                report, pool_format("the list of started commands in %s was removed during the "
                                    "run, or could not be written, so some may have gone unchecked",
                                    run->folder));
}

static bool is_still_starting(const struct run_log *log)
{
    FOR_EACH(gap, log->gaps)
        if (gap->event == RUN_START && gap->pid > 0 && kill(gap->pid, 0) == 0)
            return true;
    return false;
}

void run_await_arrivals(struct run *run)
{
    run->log = run_log_read(run->folder, prefix_of(run), run->command_end);
    for (int step = 0; step < ARRIVAL_STEPS && is_still_starting(&run->log); step++) {
        usleep(ARRIVAL_STEP_US);
        run->log = run_log_read(run->folder, prefix_of(run), run->command_end);
    }
}

text_list run_later_ledgers(const struct run *run, text_list known)
{
    text_list all = {0}, later = {0};
    struct map_entry *seen = NULL;
    FOR_EACH(path, known)
        map_add(&seen, hash_text(0, *path), 0);
    inputs_add_files(&all, run->folder, prefix_of(run), LEDGER_SUFFIX);
    FOR_EACH(path, all)
        if (map_add(&seen, hash_text(0, *path), 0))
            APPEND(later, *path);
    return later;
}

void run_note_gaps(struct run *run, struct report *report, const struct options *options)
{
    run_await_arrivals(run);
    unchecked_note_commands(report, options, &run->log);
    note_removals(run, report);
    run_log_reduce(&run->log);
    dotnet_maps_remove_unused(maps_folder_of(run), report);
    collect_distress(run, report);
    close(run->distress_socket);
    if (run->is_temporary && access(run->folder, F_OK) != 0)
        APPEND(report->problems, pool_format("%s was removed during the run", run->folder));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void run_remove_folders(const struct run *run, bool keeps_ledgers)
{
    rmdir(maps_folder_of(run));
    if (run->link_folder)
        nftw(run->link_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    if (run->is_temporary && !keeps_ledgers)
        nftw(run->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
