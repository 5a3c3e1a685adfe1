#include "exit_report.h"

#include "catalog.h"
#include "elf_image.h"
#include "gauge.h"
#include "ledger.h"
#include "option_table.h"
#include "settings.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_OWN_FAILURE = 125,
    HELPER_STACK = 256 << 10,
    RAW_SITES_SHOWN = 10,
    RAW_FRAMES_SHOWN = 8,
};

static PER_PROCESS uint8_t lock;
static char reporter[PATH_MAX];
static char since[16]; /* a checkpoint, or empty at exit */

/* Beside the library in a build folder, or in the bin of the prefix that holds it. */
static bool find_reporter(void)
{
    static const char *const places[] = {"refaudit", "../bin/refaudit", "../../bin/refaudit"};
    static char library[PATH_MAX];
    bool relative = *elf_own_path() != '/' && settings.start_dir;
    snprintf(reporter, sizeof reporter, "%s%s%s", relative ? settings.start_dir : "",
             relative ? "/" : "", elf_own_path());
    if (!realpath(reporter, library))
        return false;
    *strrchr(library, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        int length = snprintf(reporter, sizeof reporter, "%s/%s", library, places[i]);
        if ((size_t)length < sizeof reporter && access(reporter, X_OK) == 0)
            return true;
    }
    return false;
}

/* Other preloads, sanitizers among them, have no business in the reporter. */
static char **reporter_environment(void)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **variables = memory_map((count + 1) * sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = environ[i];
    return variables;
}

static int spawn_reporter(void *environment)
{
    char *arguments[] = {reporter,
                         "exit-report",
                         (char *)ledger_path(),
                         (char *)(settings.options ? settings.options : ""),
                         (char *)(settings.start_dir ? settings.start_dir : "."),
                         since,
                         NULL};
    pid_t child;
    int status;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /* Our own hook would list the reporter as a command that went unchecked. */
    __typeof__(posix_spawn) *spawn = elf_find_system_function("posix_spawn");
    if (spawn(&child, reporter, NULL, NULL, arguments, environment) != 0 ||
        waitpid(child, &status, 0) != child || !WIFEXITED(status))
        return STATUS_OWN_FAILURE;
    return WEXITSTATUS(status);
}

/*
 * The reporter is the child of a helper that sends no signal when it ends, so the program's
 * SIGCHLD handler and its own calls to wait see neither of them.
 */
static int run_reporter(void)
{
    char **environment = reporter_environment();
    char *stack = memory_map(HELPER_STACK);
    if (!environment || !stack)
        return STATUS_OWN_FAILURE;
    pid_t helper = clone(spawn_reporter, stack + HELPER_STACK, CLONE_VM | CLONE_VFORK, environment);
    if (helper < 0)
        return spawn_reporter(environment);
    int status;
    if (waitpid(helper, &status, __WALL) != helper || !WIFEXITED(status))
        return STATUS_OWN_FAILURE;
    return WEXITSTATUS(status);
}

static void print_raw_site(const struct ledger_gauge *gauge, uint32_t live, void *shown)
{
    if (!live || ++*(unsigned *)shown > RAW_SITES_SHOWN)
        return;
    const struct ledger_stack *stack = ledger_at(gauge->stack);
    dprintf(STDERR_FILENO, "refaudit: %u %s never released, created at\n", live,
            api_types[gauge->head.tag].name);
    for (unsigned i = 0; i < stack->depth && i < RAW_FRAMES_SHOWN; i++) {
        const char *path = catalog_frame_path(stack->frames[i]);
        char printable[NAME_MAX];
        snprintf(printable, sizeof printable, "%s", path ? path : "");
        for (char *c = printable; *c; c++)
            if ((unsigned char)*c < ' ')
                *c = '?';
        dprintf(STDERR_FILENO, "    %s+0x%llx\n", printable,
                (unsigned long long)(stack->frames[i] & FRAME_VALUE_MASK));
    }
}

static int print_raw_report(void)
{
    unsigned sites = 0;
    gauge_visit_sites(print_raw_site, &sites);
    dprintf(STDERR_FILENO,
            "refaudit: %u site%s with handles still held. The reporter is not beside the library; "
            "for the full result run\n    refaudit report %s\n",
            sites, sites == 1 ? "" : "s", ledger_path());
    return STATUS_OWN_FAILURE;
}

static int print_report(const struct ledger_distress *distress, const uint32_t *checkpoint)
{
    /* With SIGPIPE blocked and then discarded, a closed stderr cannot kill the program. */
    sigset_t all, before, pipe_only, pending;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sigpending(&pending);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    lock_take(&lock);
    *since = '\0';
    if (checkpoint)
        snprintf(since, sizeof since, "%u", *checkpoint);
    int verdict = STATUS_OWN_FAILURE;
    if (distress)
        dprintf(STDERR_FILENO, "refaudit: incomplete: %s in %s: %s; nothing was checked\n",
                ledger_trouble_text(distress->trouble), settings.ledger_dir,
                strerror(distress->error_number));
    else
        verdict = find_reporter() ? run_reporter() : print_raw_report();

    lock_drop(&lock);

    sigemptyset(&pipe_only);
    sigaddset(&pipe_only, SIGPIPE);
    if (!sigismember(&pending, SIGPIPE))
        sigtimedwait(&pipe_only, NULL, &(struct timespec){0});
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return verdict;
}

bool exit_report_since(uint32_t checkpoint)
{
    return print_report(NULL, &checkpoint) != 0;
}

void exit_report(int status, const struct ledger_distress *distress)
{
    int verdict = print_report(distress, NULL);
    /* glibc lets a handler exit again: it runs the remaining handlers, and flushes streams. */
    if (settings.sets_exit_code && verdict != 0 && (status & 0xff) == 0)
        exit(verdict);
}
