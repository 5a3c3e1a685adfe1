#include "base/progress.h"

#include "base/text.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

/*
 * One large ledger or debug file can take all the time, so a timer's signal handler does the
 * printing. It prints lines[current], while progress_reach fills the other line.
 */
static char lines[2][80];
static volatile sig_atomic_t current, is_shown;
static size_t total;
static sigset_t original_mask;

static void show(int signal)
{
    (void)signal;
    is_shown = write(STDERR_FILENO, lines[current], strlen(lines[current])) > 0;
}

void progress_reach(size_t ledger)
{
    snprintf(lines[!current], sizeof *lines, "\rrefaudit: reading ledger %zu of %zu\033[K",
             ledger + 1, total);
    current = !current;
}

void progress_begin(size_t ledgers)
{
    total = isatty(STDERR_FILENO) ? ledgers : 0;
    if (!total)
        return;
    progress_reach(0);
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = show, .sa_flags = SA_RESTART}, NULL);
    sigprocmask(SIG_UNBLOCK, &alarm_only, &original_mask);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {1, 0}, .it_interval = {0, 250000}},
              NULL);
}

void progress_end(void)
{
    if (!total)
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    if (is_shown)
        is_shown = write(STDERR_FILENO, "\r\033[K", 4) < 0;
}

void progress_show_runs(size_t done, size_t runs, uint64_t elapsed_ms)
{
    static const char full[] = "########################";
    const int width = sizeof full - 1;
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (done < runs)
        fprintf(stderr, "refaudit: [%-*.*s] %zu of %zu runs", width,
                (int)((size_t)width * done / runs), full, done, runs);
    if (done && done < runs)
        fprintf(stderr, ", %s left",
                text_duration((elapsed_ms * (runs - done) / done / 1000 + 1) * 1000));
    fflush(stderr);
}
