/* The basics that all of the recorder uses: atomics, locks, private memory and fork safety. */
#pragma once

#include "base/old_systems.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
/* With link-time optimisation, inlines every callee that is not COLD or NOINLINE. */
#define FLATTEN __attribute__((flatten))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* State that a forked child must not inherit. It reads as zeros there. */
#define PER_PROCESS __attribute__((section("refaudit_process")))

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_SEQ_CST)
#define SUBTRACT(place, amount) __atomic_sub_fetch(&(place), amount, __ATOMIC_SEQ_CST)
/* Adds without a locked instruction, for a counter that has only one writer at a time. */
#define BUMP(place, amount) STORE(place, (place) + (amount))

/*
 * There are two kinds of lock. A record's lock guards one handle or gauge, which is consistent at
 * every instant. A table's lock guards any other structure, which may be inconsistent while it is
 * locked. The difference matters when a signal handler interrupts the lock's holder, and then makes
 * calls or exits: see locks_note_interruption.
 */
enum lock_kind {
    LOCK_OF_RECORD = 1,
    LOCK_OF_TABLE,
};

/* How many tables this thread has locked, or is about to. */
extern THREAD_LOCAL uint32_t tables_locked;

/* One step of waiting for a lock. Returns false once the tries add up to a fifth of a second. */
bool lock_back_off(unsigned tries);

/* Leaves errno alone. */
void lock_wait(uint8_t *lock, enum lock_kind kind);

static inline bool record_try_lock(uint8_t *lock)
{
    return !__atomic_exchange_n(lock, 1, __ATOMIC_SEQ_CST);
}

static inline void record_lock(uint8_t *lock)
{
    if (UNLIKELY(!record_try_lock(lock)))
        lock_wait(lock, LOCK_OF_RECORD);
}

static inline void record_unlock(uint8_t *lock)
{
    STORE(*lock, 0);
}

static inline void busy_lock_take(uint8_t *lock)
{
    tables_locked++;
    if (UNLIKELY(__atomic_exchange_n(lock, 1, __ATOMIC_SEQ_CST)))
        lock_wait(lock, LOCK_OF_TABLE);
}

static inline void busy_lock_drop(uint8_t *lock)
{
    STORE(*lock, 0);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    tables_locked--;
}

/*
 * Like busy_lock_take and busy_lock_drop, but these also block signals, so that no signal handler
 * can find the lock held by its own thread. That costs two system calls. A table that changes on
 * many calls cannot afford them, so it uses the busy_lock functions, and only while its thread is
 * recording.
 */
void lock_take(uint8_t *lock);
void lock_drop(uint8_t *lock);

/*
 * Notes that a signal handler has interrupted this thread's recording, which may never resume. From
 * now on, a thread that waits very long for a record's lock takes the lock over. is_for_good means
 * that the recording certainly ends here, as when the handler exits. If this thread then has a
 * table locked, tables' locks can be taken over too.
 */
void locks_note_interruption(bool is_for_good);

/* Whether a lock was taken over where that may have damaged the records. */
bool locks_were_broken(void);

/*
 * 1 while this thread is recording a call, plus 1 for each call from a signal handler that has
 * interrupted that.
 */
extern THREAD_LOCAL uint8_t recording_depth;

static inline uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ (value >> 32);
}

/* A strcmp for code that may run before a sanitizer is ready. Sanitizers intercept the real one. */
static inline int compare_text(const char *left, const char *right)
{
    while (*left && *left == *right)
        left++, right++;
    return (unsigned char)*left - (unsigned char)*right;
}

/* Zeroed memory that does not come from the program's allocator; NULL when there is none. */
void *memory_map(size_t size);

/* Like memory_map, for memory that is never freed. Requests up to the limit share pages. */
#define MEMORY_KEEP_SHARED_LIMIT (16 << 10)
void *memory_keep(size_t size);

/*
 * A list of the mappings that memory_keep has made, which the search for holders leaves out. Each
 * mapping reaches from `start` to its own entry in the list.
 */
struct kept_memory {
    const void *start;
    const struct kept_memory *previous;
};
const struct kept_memory *memory_last_kept(void);

/* These ask the kernel, so they cannot fault. They leave errno alone. */
bool memory_is_readable(uintptr_t address);
bool memory_is_writable(uintptr_t address);

/* Builds text in a buffer; snprintf would take two kilobytes of what may be a fiber's stack. */
struct writer {
    char *at; /* reaches `end` only if the text did not fit */
    char *end;
};

#define WRITER(array) ((struct writer){array, (array) + sizeof(array) - 1})
void write_text(struct writer *writer, const char *text);
void write_number(struct writer *writer, uint64_t number, unsigned base);

/*
 * These bracket work that makes system calls or takes the C library's locks. Between them the
 * thread cannot be cancelled or interrupted, and fork waits, so that no child inherits such a lock
 * while it is held.
 */
int slow_work_begin(void);
void slow_work_end(int cancel_state);

/*
 * A thread's first call, or a new stack, can take milliseconds to record. If the process ended
 * meanwhile, a release that the thread had begun would show as a leak, so exit waits for such
 * calls.
 */
extern THREAD_LOCAL bool is_delaying_exit;
void exit_delay_begin(void);
void exit_delay_end(void);
void exit_await_delays(void);

void process_watch_forks(void (*in_child)(void));

/* Zeroes everything PER_PROCESS. */
void process_forget(void);
