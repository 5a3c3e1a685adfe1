/* What every part of the recorder stands on: atomics, locks, private memory and fork safety. */
#pragma once

#include "base/old_systems.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
/* With link-time optimisation, inlines all that it calls which is not COLD or NOINLINE. */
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
/* For a counter with one writer at a time, which others only read. */
#define BUMP(place, amount) STORE(place, (place) + (amount))

/*
 * There are two kinds of lock. A record's lock guards one handle or gauge, which is whole at every
 * instant. Any other guards a table, which may not be. That matters when a signal handler
 * interrupts the holder, and then makes calls or exits: see locks_note_interruption.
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
 * These two also hold signals back, so no handler can meet the lock. That takes two system calls,
 * which a table that changes on many calls cannot afford; it uses the two above, and only while its
 * thread is recording.
 */
void lock_take(uint8_t *lock);
void lock_drop(uint8_t *lock);

/*
 * A signal handler has interrupted this thread's recording, which may never go on. From now on,
 * whoever waits very long for a record's lock takes it over. If the handler exits, so that the
 * recording certainly ends here, that goes for the tables that it has locked too.
 */
void locks_note_interruption(bool is_for_good);

/* Whether a lock was taken over where that may have damaged the records. */
bool locks_were_broken(void);

/* More than 0 while this thread records, and more than 1 where a signal handler's call is too. */
extern THREAD_LOCAL uint8_t recording_depth;

static inline uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ (value >> 32);
}

/* strcmp for code that runs before a sanitizer, which intercepts the real one, is ready. */
static inline int compare_text(const char *left, const char *right)
{
    while (*left && *left == *right)
        left++, right++;
    return (unsigned char)*left - (unsigned char)*right;
}

/* Zeroed memory that does not come from the program's allocator; NULL when there is none. */
void *memory_map(size_t size);

/* The same, never to be freed. Requests up to the limit share pages. */
#define MEMORY_KEEP_SHARED_LIMIT (16 << 10)
void *memory_keep(size_t size);

/* The mappings of memory_keep, each from its start to this entry. The search leaves them out. */
struct kept_memory {
    const void *start;
    const struct kept_memory *previous;
};
const struct kept_memory *memory_last_kept(void);

/* Asks the kernel, so it cannot fault. Leaves errno alone. */
bool memory_is_readable(uintptr_t address);
bool memory_is_writable(uintptr_t address);

/* Builds text in a buffer; snprintf would take two kilobytes of what may be a fiber's stack. */
struct writer {
    char *at; /* reaches the end only if the text did not fit */
    char *end;
};

#define WRITER(array) ((struct writer){array, (array) + sizeof(array) - 1})
void write_text(struct writer *writer, const char *text);
void write_number(struct writer *writer, uint64_t number, unsigned base);

/*
 * Brackets work that makes system calls or takes the C library's locks: the thread cannot be
 * cancelled or interrupted inside, and fork waits for it, so that no child inherits such a lock
 * held.
 */
int slow_work_begin(void);
void slow_work_end(int cancel_state);

/*
 * A thread's first call, or a new stack, can take milliseconds to record. If the process ended
 * meanwhile, a release that it had begun would show as a leak, so exit waits for such calls.
 */
extern THREAD_LOCAL bool is_delaying_exit;
void exit_delay_begin(void);
void exit_delay_end(void);
void exit_await_delays(void);

void process_watch_forks(void (*in_child)(void));

/* Zeroes everything PER_PROCESS. */
void process_forget(void);
