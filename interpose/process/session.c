#include "process/session.h"

#include "base/settings.h"
#include "common/option_table.h"
#include "handles/amounts/gauge.h"
#include "ledger/notes.h"
#include "linker/image.h"
#include "linker/link_map.h"
#include "linker/loader.h"
#include "process/children.h"
#include "process/exit_report.h"
#include "process/python_exit.h"
#include "process/run_log.h"
#include "process/streams.h"
#include "scan/pauses.h"
#include "scan/scan.h"
#include "stacks/stack.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    EXIT_FRAMES_SIZE = 1024
};

extern void *__libc_stack_end;
extern void *__dso_handle __attribute__((visibility("hidden")));
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *module);

static pid_t session_pid;

static PER_PROCESS struct {
    uint8_t lock;
    bool tried;
    bool has_ledger;
    struct ledger_distress distress;
} session;

static void send_distress(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(settings.run_id, sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, settings.run_id, length);
    int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return;
    sendto(descriptor, &session.distress, sizeof session.distress, MSG_DONTWAIT | MSG_NOSIGNAL,
           (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length));
    close(descriptor);
}

/* Every Go program that can call C exports this function of its runtime. */
static bool is_go_program(void)
{
    const struct link_map *program = _r_debug.r_map;
    return elf_find_symbol(&(struct elf_image){.bias = program->l_addr, .dynamic = program->l_ld},
                           "crosscall2");
}

static void begin_recording(void)
{
    session_pid = getpid();
    int error = ledger_create();
    if (!error) {
        run_log_add(
            (struct run_log_entry){RUN_RECORDING, session_pid, .file = basename(ledger_path())});
        STORE(session.has_ledger, true);
        ledger_header()->ending_flags = is_go_program() ? ENDS_WITHOUT_LIBC : 0;
        const char *unpooled = getenv(USM_UNPOOLED_VARIABLE);
        if (unpooled && strcmp(unpooled, "1") == 0)
            notes_add(NOTE_USM_UNPOOLED, USM_UNPOOLED_VARIABLE);
        return;
    }
    session.distress = (struct ledger_distress){session_pid, TROUBLE_CREATE, error};
    char error_text[16];
    write_number(&WRITER(error_text), (uint64_t)error, 10);
    if (settings.run_id &&
        !run_log_add((struct run_log_entry){RUN_NO_LEDGER, session_pid, 0, settings.ledger_dir,
                                            error_text, NULL}))
        send_distress();
}

void session_note_fork(void)
{
    int saved_errno = errno;
    ledger_leave_to_parent();
    /* If a signal handler forked during a recording, that recording still needs its tables. */
    if (recording_depth)
        locks_note_interruption(true);
    else
        process_forget();
    link_map_after_fork();
    image_after_fork();
    errno = saved_errno;
}

/* The time that the recorder takes at exit must not make the program's alarm go off. */
static struct itimerval stop_alarm(void)
{
    struct itimerval left = {0};
    setitimer(ITIMER_REAL, &(struct itimerval){0}, &left);
    return left;
}

static void resume_alarm(const struct itimerval *left)
{
    if (timerisset(&left->it_value))
        setitimer(ITIMER_REAL, left, NULL);
}

void session_begin_exit(uintptr_t live_stack, const uintptr_t *words)
{
    int saved_errno = errno;
    /* The child of a vfork shares its parent's ledger, and must leave it alone. */
    if (session_pid == getpid()) {
        stack_begin_exit();
        /* A signal handler has interrupted a recording, which will now never go on. */
        if (recording_depth)
            locks_note_interruption(true);
        if (is_delaying_exit)
            exit_delay_end();
        if (ledger_current() && !ledger_header()->at_exit.calls)
            ledger_header()->at_exit = gauge_activity();
        if (ledger_current() && !tables_locked) {
            struct itimerval alarm = stop_alarm();
            scan_new_handles(SEARCH_AT_EXIT, live_stack, words, 0);
            resume_alarm(&alarm);
        }
    }
    errno = saved_errno;
}

NOINLINE void session_leave_at_once(void)
{
    if (session_pid != getpid() || !ledger_current())
        return;
    exit_await_delays();
    session_begin_exit((uintptr_t)__builtin_frame_address(0), NULL);
    ledger_header()->exited_ms = ledger_now_ms();
    ledger_header()->ending_flags |= LEFT_AT_ONCE;
}

/*
 * After main has returned, the frames of exit hold only stale values that main left there. So if
 * this frame is near the top of the stack, the search skips the stack.
 */
static void begin_exit_from_here(void)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), top = (uintptr_t)__libc_stack_end;
    session_begin_exit(top - here < EXIT_FRAMES_SIZE ? top : here, NULL);
}

static void on_main_return(void *unused)
{
    (void)unused;
    begin_exit_from_here();
}

bool session_start(void)
{
    if (LOAD(session.tried)) {
        if (ledger_current() || session_pid == getpid())
            return ledger_current();
        process_forget();
    }
    settings_capture();
    children_note_arrival(NULL);
    int cancel_state = slow_work_begin();
    lock_take(&session.lock);
    if (!session.tried)
        begin_recording();
    STORE(session.tried, true);
    lock_drop(&session.lock);
    slow_work_end(cancel_state);
    if (settings.scan_seconds)
        python_exit_watch(begin_exit_from_here);
    return ledger_current();
}

void session_note_listing(const char *function, int32_t status)
{
    static bool has_noted;
    if (LOAD(session.tried) || __atomic_exchange_n(&has_noted, true, __ATOMIC_SEQ_CST))
        return;
    char text[16];
    struct writer writer = WRITER(text);
    write_text(&writer, status < 0 ? "-" : "");
    write_number(&writer, (uint64_t)labs(status), 10);
    run_log_add((struct run_log_entry){RUN_LISTED, getpid(), .file = function, .arguments = text});
}

bool session_has_failed(void)
{
    return LOAD(session.tried) && session_pid == getpid() &&
           (!ledger_current() || notes_have_unknown_abi());
}

const struct ledger_distress *session_distress(void)
{
    return LOAD(session.has_ledger) ? NULL : &session.distress;
}

static void end_session(int status, void *unused)
{
    (void)unused;
    /* Another library's constructor may exit before ours has run. */
    children_note_arrival(NULL);
    if (!LOAD(session.tried) || session_pid != getpid())
        return;
    /* Without the recorder the process would be gone by now, so its alarm is not resumed. */
    stop_alarm();
    if (session.has_ledger) {
        exit_await_delays();
        begin_exit_from_here();
        if (locks_were_broken())
            ledger_stop(TROUBLE_REENTERED, 0);
        struct ledger_header *header = ledger_header();
        header->exit_status = status & 0xff;
        header->exited_ms = ledger_now_ms();
        STORE(header->exited, 1);
    }
    if (!settings.run_id)
        exit_report(status, session_distress());
}

/*
 * The session ends in an exit handler. A destructor of ours would run before those of the program's
 * libraries, which may still release handles. Exit handlers run in reverse order, and the one that
 * runs destructors is registered after ours, so ours runs after all destructors.
 */
void session_prepare(void)
{
    static bool is_registered;
    if (is_registered)
        return;
    is_registered = true;
    int saved_errno = errno;
    if (!secure_getenv(RUN_VARIABLE))
        streams_remember();
    link_map_find_lock();
    on_exit(end_session, NULL);
    errno = saved_errno;
}

__attribute__((constructor)) static void on_load(int count, char **arguments)
{
    (void)count;
    loader_mark_startup();
    settings_capture();
    children_note_arrival(arguments);
    process_watch_forks(session_note_fork);
    session_prepare();
    if (settings.scan_seconds)
        pauses_note_startup();
    /*
     * When main returns, the C library calls its own exit, which bypasses our hook. That exit runs
     * thread-local destructors first, so one is registered here.
     */
    if (settings.scan_seconds)
        __cxa_thread_atexit_impl(on_main_return, NULL, &__dso_handle);
}
