#include "process/exit_report.h"

#include "base/helper.h"
#include "base/settings.h"
#include "common/fail_at.h"
#include "common/option_table.h"
#include "handles/amounts/gauge.h"
#include "ledger/catalog.h"
#include "ledger/ledger.h"
#include "linker/loader.h"
#include "process/streams.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_OWN_FAILURE = 125,
    RAW_SITES_SHOWN = 10,
    RAW_FRAMES_SHOWN = 8,
};

static PER_PROCESS uint8_t lock;
static char reporter[PATH_MAX];

/* Guarded by the lock. This is static so that little is on the stack, which may be a fiber's. */
static struct {
    const struct ledger_distress *distress;
    char since[16]; /* a checkpoint, FAIL_AT_QUESTION, or empty at exit */
    char **environment;
    size_t environment_size;
    pid_t reporter;
    const sigset_t *program_mask;
    sigset_t pending;
    struct sigaction action;
    char line[2 * PATH_MAX];
} job;

/*
 * The reporter lies beside the library in a build folder, or else in the bin folder of the
 * library's prefix. In the portable archive, the "refaudit" beside the library is a folder, so only
 * a regular file counts.
 */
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
        struct stat file;
        if ((size_t)length < sizeof reporter && stat(reporter, &file) == 0 &&
            S_ISREG(file.st_mode) && access(reporter, X_OK) == 0)
            return true;
    }
    return false;
}

/* Drops LD_PRELOAD: other preloads, sanitizers among them, must not be loaded into the reporter. */
static char **reporter_environment(void)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    job.environment_size = (count + 1) * sizeof *environ;
    char **variables = job.environment = memory_map(job.environment_size);
    for (size_t i = 0; variables && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = environ[i];
    return variables;
}

/* Not dprintf, whose buffer is on the heap and on a list that the program's threads share. */
static void print_text(const char *text)
{
    syscall(SYS_write, STDERR_FILENO, text, strlen(text));
}

#define PRINT(...) (snprintf(job.line, sizeof job.line, __VA_ARGS__), print_text(job.line))

static int run_reporter(void)
{
    char *arguments[] = {reporter,
                         "exit-report",
                         (char *)ledger_path(),
                         (char *)(settings.options ? settings.options : ""),
                         (char *)(settings.start_dir ? settings.start_dir : "."),
                         job.since,
                         NULL};
    char **environment = reporter_environment();
    pid_t child;
    int status;
    /* Bypasses our own hook, which would list the reporter as a command that went unchecked. */
    __typeof__(posix_spawn) *spawn = elf_find_system_function("posix_spawn");
    if (!environment || spawn(&child, reporter, NULL, NULL, arguments, environment) != 0) {
        PRINT("refaudit: this process can start no reporter; for the result run\n"
              "    refaudit report %s\n",
              ledger_path());
        return STATUS_OWN_FAILURE;
    }
    STORE(job.reporter, child);
    bool has_ended = syscall(SYS_wait4, child, &status, 0, NULL) == child;
    STORE(job.reporter, 0);
    return has_ended && WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_OWN_FAILURE;
}

static void print_raw_site(ledger_ref ref, uint32_t live, void *shown)
{
    const struct ledger_gauge *gauge = ledger_at(ref);
    if (!live || ++*(unsigned *)shown > RAW_SITES_SHOWN)
        return;
    const struct ledger_stack *stack = ledger_at(gauge->stack);
    PRINT("refaudit: %u %s never released, created at\n", live, catalog_type_name(gauge->head.tag));
    for (unsigned i = 0; i < stack->depth && i < RAW_FRAMES_SHOWN; i++) {
        const char *path = catalog_frame_path(stack->frames[i]);
        char printable[NAME_MAX];
        snprintf(printable, sizeof printable, "%s", path ? path : "");
        for (char *c = printable; *c; c++)
            if ((unsigned char)*c < ' ')
                *c = '?';
        PRINT("    %s+0x%llx\n", printable,
              (unsigned long long)(stack->frames[i] & FRAME_VALUE_MASK));
    }
}

static int print_raw_report(void)
{
    unsigned sites = 0;
    gauge_visit_sites(print_raw_site, &sites);
    PRINT("refaudit: %u site%s with handles still held. The reporter is not beside the library; "
          "for the full result run\n    refaudit report %s\n",
          sites, sites == 1 ? "" : "s", ledger_path());
    return STATUS_OWN_FAILURE;
}

static int print_report(void)
{
    if (!job.distress)
        return find_reporter() ? run_reporter() : print_raw_report();
    PRINT("refaudit: incomplete: %s in %s: %s; nothing was checked\n",
          ledger_trouble_text(job.distress->trouble), settings.ledger_dir,
          strerror(job.distress->error_number));
    return STATUS_OWN_FAILURE;
}

static int be_helper(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /*
     * The streams are restored only at exit. In mid-run the program has asked for the report, and
     * has chosen where stderr leads.
     */
    if (!*job.since)
        streams_restore();
    return print_report();
}

static bool is_asked_to_stop(void)
{
    static const int requests[] = {SIGINT, SIGTERM, SIGQUIT};
    sigpending(&job.pending);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (sigismember(&job.pending, requests[i]) && !sigismember(job.program_mask, requests[i]) &&
            sigaction(requests[i], NULL, &job.action) == 0 && job.action.sa_handler != SIG_IGN)
            return true;
    return false;
}

static bool has_signal_waiting(void)
{
    sigpending(&job.pending);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&job.pending, number) == 1 && !sigismember(job.program_mask, number))
            return true;
    return false;
}

static bool pass_on_stop(void)
{
    pid_t child = LOAD(job.reporter);
    if (child && is_asked_to_stop())
        kill(child, SIGTERM);
    return true;
}

static int report(const struct ledger_distress *distress, const char *since)
{
    sigset_t all, program_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &program_mask);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock_take(&lock);

    job.distress = distress;
    job.environment = NULL;
    job.program_mask = &program_mask;
    job.reporter = 0;
    write_text(&WRITER(job.since), since);
    void *stack = memory_map(HELPER_STACK_SIZE);
    /* valgrind ends a program that tries to share its memory with another process. */
    int verdict = helper_run(be_helper, stack, pass_on_stop, !loader_is_under_valgrind());
    if (stack)
        munmap(stack, HELPER_STACK_SIZE);
    if (verdict == HELPER_NOT_ALLOWED && *since)
        print_text("refaudit: no report can be made in mid-run, since this thread starts its "
                   "children in another namespace of pids\n");
    else if ((verdict == HELPER_NOT_STARTED || verdict == HELPER_NOT_ALLOWED) &&
             (*since || streams_are_intact()))
        verdict = print_report();
    verdict = verdict < 0 ? STATUS_OWN_FAILURE : verdict;
    if (job.environment)
        munmap(job.environment, job.environment_size);

    /*
     * A signal that arrived during the report at exit stays blocked. It has come too late for the
     * program, which still has to flush its streams.
     */
    bool stays_blocked = !*since && has_signal_waiting();
    lock_drop(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    if (!stays_blocked)
        pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
    return verdict;
}

bool exit_report_since(uint32_t checkpoint, const struct ledger_distress *distress)
{
    char since[16];
    write_number(&WRITER(since), checkpoint, 10);
    return report(distress, since) != 0;
}

bool exit_report_asks_about_failure(void)
{
    return report(NULL, FAIL_AT_QUESTION) == 0;
}

void exit_report(int status, const struct ledger_distress *distress)
{
    int verdict = report(distress, "");
    /* glibc lets a handler exit again: it runs the remaining handlers, and flushes streams. */
    if (settings.sets_exit_code && verdict != 0 && (status & 0xff) == 0)
        exit(verdict);
}
