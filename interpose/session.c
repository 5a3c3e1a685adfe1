#include "session.h"

#include "call.h"
#include "exit_report.h"
#include "ledger.h"
#include "link_map.h"
#include "loader.h"
#include "option_table.h"
#include "settings.h"
#include "streams.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_NOTES = 256
};

static uint32_t no_session;
uint32_t *session_number = &no_session;
static uint32_t sessions_started;
static pid_t session_pid;

static PER_PROCESS struct {
    uint8_t lock;
    bool tried;
    bool has_ledger;
    bool has_unknown_abi;
    struct ledger_distress distress;
    uint8_t notes_lock;
    uint32_t note_count;
    ledger_ref notes[MAX_NOTES];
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

static void begin_recording(void)
{
    session_pid = getpid();
    if (session_number == &no_session) {
        size_t page = (size_t)getpagesize();
        uint32_t *number = memory_map(page);
        if (number && madvise(number, page, MADV_WIPEONFORK) == 0)
            STORE(session_number, number);
    }
    int error = ledger_create();
    if (!error) {
        STORE(session.has_ledger, true);
        STORE(*session_number, ++sessions_started);
        return;
    }
    session.distress = (struct ledger_distress){session_pid, TROUBLE_CREATE, error};
    if (settings.run_id)
        send_distress();
}

static void forget_parent_session(void)
{
    STORE(*session_number, 0);
    process_forget();
    link_map_after_fork();
    image_after_fork();
}

bool session_start(void)
{
    if (LOAD(session.tried)) {
        if (session_current() || session_pid == getpid())
            return session_current();
        process_forget();
    }
    settings_capture();
    int cancel_state = slow_work_begin();
    lock_take(&session.lock);
    if (!session.tried)
        begin_recording();
    STORE(session.tried, true);
    lock_drop(&session.lock);
    slow_work_end(cancel_state);
    return session_current();
}

SELDOM void session_stop(enum ledger_trouble trouble, int error_number)
{
    if (!LOAD(session.has_ledger) || !__atomic_exchange_n(session_number, 0, __ATOMIC_SEQ_CST))
        return;
    ledger_header()->trouble_errno = error_number;
    STORE(ledger_header()->trouble, trouble);
}

bool session_has_failed(void)
{
    return LOAD(session.tried) && session_pid == getpid() &&
           (!session_current() || LOAD(session.has_unknown_abi));
}

const struct ledger_distress *session_distress(void)
{
    return LOAD(session.has_ledger) ? NULL : &session.distress;
}

static bool is_noted(enum ledger_note_kind kind, const char *text)
{
    for (uint32_t i = 0; i < session.note_count; i++) {
        const struct ledger_note *note = ledger_at(session.notes[i]);
        const struct ledger_text *noted = ledger_at(note->text);
        if (note->head.tag == kind && strcmp(noted->bytes, text) == 0)
            return true;
    }
    return false;
}

SELDOM void session_note(enum ledger_note_kind kind, const char *text)
{
    if (!session_current())
        return;
    /* One of these decides the verdict, so there is always room for it. */
    size_t room = MAX_NOTES - (kind != NOTE_UNKNOWN_ABI);
    if (kind == NOTE_UNKNOWN_ABI)
        STORE(session.has_unknown_abi, true);
    lock_take(&session.notes_lock);
    if (session.note_count < room && !is_noted(kind, text)) {
        ledger_ref text_ref = ledger_add_text(text);
        ledger_ref ref = text_ref ? ledger_allocate(NULL, sizeof(struct ledger_note)) : 0;
        if (ref) {
            struct ledger_note *note = ledger_at(ref);
            note->text = text_ref;
            ledger_publish(&note->head, LEDGER_NOTE, kind);
            session.notes[session.note_count++] = ref;
        }
    }
    lock_drop(&session.notes_lock);
}

static void end_session(int status, void *unused)
{
    (void)unused;
    if (!LOAD(session.tried) || session_pid != getpid())
        return;
    if (session.has_ledger) {
        call_await_slow_ones();
        struct ledger_header *header = ledger_header();
        header->exit_status = status & 0xff;
        header->exited_ms = ledger_now_ms();
        STORE(header->exited, 1);
    }
    if (!settings.run_id)
        exit_report(status, session_distress());
}

/*
 * A destructor of ours would run before those of the program's libraries, which may still release
 * handles. Exit handlers run in reverse, and the one that runs destructors is registered later.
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

__attribute__((constructor)) static void on_load(void)
{
    loader_mark_startup();
    settings_capture();
    process_watch_forks(forget_parent_session);
    session_prepare();
}
