#include "process/thread.h"

#include "handles/amounts/gauge.h"
#include "process/session.h"

#include <errno.h>
#include <pthread.h>

enum {
    /*
     * A signal handler that leaves by longjmp adds one to recording_depth for as long as its thread
     * runs.
     */
    MOST_INTERRUPTIONS = 16
};

static THREAD_LOCAL struct thread *thread_own;

static pthread_key_t exit_key;
static bool has_exit_key;

/* A new thread reuses a finished thread's state, so the ledger does not grow with thread churn. */
static PER_PROCESS struct {
    uint8_t lock;
    uint32_t count;
    struct thread *idle;
} threads;

static void retire(void *state)
{
    struct thread *thread = state;
    if (thread != thread_own || thread->ledger != ledger_current() || recording_depth)
        return;
    thread_own = NULL;
    lock_take(&threads.lock);
    thread->next_idle = threads.idle;
    threads.idle = thread;
    lock_drop(&threads.lock);
}

static struct thread *new_thread(void)
{
    _Static_assert(sizeof(struct thread) > MEMORY_KEEP_SHARED_LIMIT, "so it takes no lock");
    struct thread *thread = memory_keep(sizeof *thread);
    if (!thread) {
        ledger_stop(TROUBLE_MEMORY, ENOMEM);
        return NULL;
    }
    ledger_ref ref = ledger_allocate(&thread->handles.cursor, sizeof *thread->record);
    if (!ref)
        return NULL;
    thread->ledger = ledger_current();
    thread->record = ledger_at(ref);
    thread->handles.thread = thread->record->number = ADD(threads.count, 1);
    ledger_publish(&thread->record->head, LEDGER_THREAD, 0);
    gauge_add_thread(ref);
    return thread;
}

static struct thread *attach(void)
{
    thread_own = NULL;
    if (!session_start())
        return NULL;
    lock_take(&threads.lock);
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, retire) == 0;
    struct thread *thread = threads.idle;
    if (thread)
        threads.idle = thread->next_idle;
    lock_drop(&threads.lock);

    thread_own = thread ? thread : new_thread();
    if (thread_own)
        thread_own->error_number = &errno;
    if (has_exit_key)
        pthread_setspecific(exit_key, thread_own);
    return thread_own;
}

static COLD struct thread *attach_or_give_up(void)
{
    exit_delay_begin();
    struct thread *thread = attach();
    if (!thread)
        thread_end_recording();
    return thread;
}

struct thread *thread_if_ready(void)
{
    struct thread *thread = thread_own;
    return LIKELY(thread && !recording_depth && thread->ledger == ledger_current()) ? thread : NULL;
}

static inline void set_depth(int depth)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    recording_depth = (uint8_t)depth;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void thread_resume_recording(void)
{
    set_depth(1);
}

void thread_pause_recording(void)
{
    if (UNLIKELY(is_delaying_exit))
        exit_delay_end();
    set_depth(0);
}

/*
 * A call from a signal handler that has interrupted the recorder is recorded as another thread's
 * would be, with state of its own. That cannot work while the interrupted code has a table locked.
 */
static COLD struct thread *begin_in_handler(void)
{
    struct thread *thread = thread_own;
    if (!thread || thread->ledger != ledger_current() || tables_locked ||
        recording_depth > MOST_INTERRUPTIONS) {
        ledger_stop(TROUBLE_REENTERED, 0);
        return NULL;
    }
    locks_note_interruption(false);
    set_depth(recording_depth + 1);
    for (unsigned depth = 1; thread && depth < recording_depth; depth++)
        thread = thread->in_handler ? thread->in_handler : (thread->in_handler = new_thread());
    if (!thread)
        thread_end_recording();
    return thread;
}

struct thread *thread_begin_recording(void)
{
    if (UNLIKELY(recording_depth))
        return begin_in_handler();
    thread_resume_recording();
    struct thread *thread = thread_own;
    return LIKELY(thread && thread->ledger == ledger_current()) ? thread : attach_or_give_up();
}

void thread_end_recording(void)
{
    if (UNLIKELY(is_delaying_exit))
        exit_delay_end();
    set_depth(recording_depth - 1);
}
