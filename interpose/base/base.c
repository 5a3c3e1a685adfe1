#include "base/base.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SPINS_BEFORE_YIELD = 64,
    YIELDS_BEFORE_SLEEP = 64,
    NAP_NS = 50000,
    /*
     * Waits are bounded, since a fork or exit in a signal handler may have interrupted the very
     * work that it waits for.
     */
    MOST_NAPS = 2000,
    KEEP_BLOCK = (64 << 10) - 64, /* leaves room for the block's kept_memory entry */
};

extern char __start_refaudit_process[] __attribute__((visibility("hidden")));
extern char __stop_refaudit_process[] __attribute__((visibility("hidden")));

static PER_PROCESS uint8_t keep_lock;
static PER_PROCESS char *keep_next;
static PER_PROCESS size_t keep_left;
static PER_PROCESS uint32_t slow_workers;
static PER_PROCESS uint32_t forks_waiting;
static THREAD_LOCAL uint32_t slow_work_depth;
static THREAD_LOCAL bool is_forking;
static PER_PROCESS uint32_t exit_delays;
static PER_PROCESS struct {
    uint8_t may_be_left; /* the highest lock_kind that an interrupted holder may never drop */
    uint8_t taken_over;  /* the highest lock_kind that has been taken over */
    bool is_for_good;
    uint32_t openings;
} interruption;
THREAD_LOCAL bool is_delaying_exit;
THREAD_LOCAL uint8_t recording_depth;
THREAD_LOCAL uint32_t tables_locked;

/* Not nanosleep(), which is a cancellation point. */
static void nap(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

/*
 * Forces open a lock that its holder may never drop. Only one of several waiters may do so, or the
 * second would open the lock again after the first had taken it.
 */
static void open_left_lock(uint8_t *lock, enum lock_kind kind, uint32_t openings_seen)
{
    if (!__atomic_compare_exchange_n(&interruption.openings, &openings_seen, openings_seen + 1,
                                     false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return;
    if (kind > LOAD(interruption.taken_over))
        STORE(interruption.taken_over, (uint8_t)kind);
    STORE(*lock, 0);
}

COLD bool lock_back_off(unsigned tries)
{
    int saved_errno = errno;
    /* Yielding alone would starve a holder of lower real-time priority. */
    if (tries > SPINS_BEFORE_YIELD + YIELDS_BEFORE_SLEEP)
        nap();
    else if (tries > SPINS_BEFORE_YIELD)
        sched_yield();
    errno = saved_errno;
    return tries <= MOST_NAPS;
}

COLD void lock_wait(uint8_t *lock, enum lock_kind kind)
{
    uint32_t openings_seen = LOAD(interruption.openings);
    for (unsigned tries = 0; LOAD(*lock) || __atomic_exchange_n(lock, 1, __ATOMIC_SEQ_CST);
         tries++) {
        if (!lock_back_off(tries) && LOAD(interruption.may_be_left) >= kind) {
            open_left_lock(lock, kind, openings_seen);
            openings_seen = LOAD(interruption.openings);
            tries = 0;
        }
    }
}

static THREAD_LOCAL struct {
    uint32_t depth;
    uint64_t program_mask;
} held_signals;

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/*
 * Blocks all signals but those of faults, which must still reach their handlers, and the first two
 * real-time signals, which the C library needs.
 */
static void hold_signals(void)
{
    const uint64_t held = ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                            SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) |
                            SIGNAL_BIT(__SIGRTMIN) | SIGNAL_BIT(__SIGRTMIN + 1));
    if (!held_signals.depth)
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &held, &held_signals.program_mask, sizeof held);
    held_signals.depth++;
}

static void let_signals_in(void)
{
    if (--held_signals.depth == 0)
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &held_signals.program_mask, NULL,
                sizeof(uint64_t));
}

NOINLINE void lock_take(uint8_t *lock)
{
    hold_signals();
    busy_lock_take(lock);
}

NOINLINE void lock_drop(uint8_t *lock)
{
    busy_lock_drop(lock);
    let_signals_in();
}

void locks_note_interruption(bool is_for_good)
{
    uint8_t kind = is_for_good && tables_locked ? LOCK_OF_TABLE : LOCK_OF_RECORD;
    if (kind > LOAD(interruption.may_be_left))
        STORE(interruption.may_be_left, kind);
    if (is_for_good)
        STORE(interruption.is_for_good, true);
}

bool locks_were_broken(void)
{
    return LOAD(interruption.taken_over) > (LOAD(interruption.is_for_good) ? LOCK_OF_RECORD : 0);
}

static void wait_for_zero(const uint32_t *counter)
{
    /* The counter goes below zero in a forked child that zeroed it while its thread was counted. */
    for (int naps = 0; (int32_t)LOAD(*counter) > 0 && naps < MOST_NAPS; naps++)
        nap();
}

void *memory_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Not PER_PROCESS: a forked child inherits the memory, so it keeps the list too. */
static const struct kept_memory *last_kept;

/* The list's entry goes after the requested bytes, so that those start on a page boundary. */
static void *map_and_list(size_t size)
{
    char *memory = memory_map(size + sizeof *last_kept);
    if (!memory)
        return NULL;
    struct kept_memory *entry = (struct kept_memory *)(memory + size);
    *entry = (struct kept_memory){memory, LOAD(last_kept)};
    while (!__atomic_compare_exchange_n(&last_kept, &entry->previous, entry, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return memory;
}

const struct kept_memory *memory_last_kept(void)
{
    return LOAD(last_kept);
}

void *memory_keep(size_t size)
{
    size = (size + 63) & ~(size_t)63;
    if (size > MEMORY_KEEP_SHARED_LIMIT)
        return map_and_list(size);
    lock_take(&keep_lock);
    if (keep_left < size) {
        keep_next = map_and_list(KEEP_BLOCK);
        keep_left = keep_next ? KEEP_BLOCK : 0;
    }
    void *memory = keep_next;
    if (memory) {
        keep_next += size;
        keep_left -= size;
    }
    lock_drop(&keep_lock);
    return memory;
}

bool memory_is_readable(uintptr_t address)
{
    /* This futex call wakes and moves no waiter, but makes the kernel read the word. */
    uint32_t unused = 0; /* initialised because valgrind checks it */
    int saved_errno = errno;
    bool is_readable = syscall(SYS_futex, address & ~(uintptr_t)3, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0,
                               &unused, 0) >= 0 ||
                       errno == EAGAIN;
    errno = saved_errno;
    return is_readable;
}

bool memory_is_writable(uintptr_t address)
{
    static uint32_t nobody;
    int saved_errno = errno;
    bool can_add_zero = syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0L, address,
                                FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
    errno = saved_errno;
    return can_add_zero;
}

void write_text(struct writer *writer, const char *text)
{
    while (*text && writer->at < writer->end)
        *writer->at++ = *text++;
    *writer->at = '\0';
}

void write_number(struct writer *writer, uint64_t number, unsigned base)
{
    char digits[24] = "", *first = &digits[sizeof digits - 1];
    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    write_text(writer, first);
}

int slow_work_begin(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    hold_signals();
    tables_locked++;
    if (slow_work_depth++)
        return cancel_state;
    /*
     * Waits for any fork that is under way. The wait is bounded, since this thread may hold a lock
     * that another fork handler needs.
     */
    for (int naps = 0;
         ADD(slow_workers, 1) && LOAD(forks_waiting) && !is_forking && naps < MOST_NAPS; naps++) {
        SUBTRACT(slow_workers, 1);
        nap();
    }
    return cancel_state;
}

void slow_work_end(int cancel_state)
{
    if (--slow_work_depth == 0)
        SUBTRACT(slow_workers, 1);
    tables_locked--;
    let_signals_in();
    pthread_setcancelstate(cancel_state, NULL);
}

void exit_delay_begin(void)
{
    if (!is_delaying_exit)
        ADD(exit_delays, 1);
    is_delaying_exit = true;
}

COLD void exit_delay_end(void)
{
    is_delaying_exit = false;
    SUBTRACT(exit_delays, 1);
}

void exit_await_delays(void)
{
    wait_for_zero(&exit_delays);
}

static void before_fork(void)
{
    is_forking = true;
    ADD(forks_waiting, 1);
    wait_for_zero(&slow_workers);
}

static void after_fork_in_parent(void)
{
    is_forking = false;
    SUBTRACT(forks_waiting, 1);
}

void process_forget(void)
{
    is_forking = false;
    memset(__start_refaudit_process, 0,
           (uintptr_t)__stop_refaudit_process - (uintptr_t)__start_refaudit_process);
}

void process_watch_forks(void (*in_child)(void))
{
    pthread_atfork(before_fork, after_fork_in_parent, in_child);
}
