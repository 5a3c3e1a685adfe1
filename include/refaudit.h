/*
 * Checks for leaks from inside a test. There is no library to link. Unless librefaudit.so is
 * preloaded, every function does nothing and returns 0.
 */
#ifndef REFAUDIT_H
#define REFAUDIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __linux__
#include <dlfcn.h>
/* Before glibc 2.34, a program that lacks libdl must still link. */
#pragma weak dlsym
#endif

/*
 * The counting functions return this once recording has failed, as on a full disk. It is large, so
 * that a check for leaks fails rather than passes unseen.
 */
#define REFAUDIT_UNKNOWN 0x7fffffffL

/* These numbers are compiled into users' programs, so new requests go at the end. */
enum refaudit_request {
    REFAUDIT_IS_ACTIVE,
    REFAUDIT_CHECKPOINT,
    REFAUDIT_LEAKED_SINCE,
    REFAUDIT_REPORT_SINCE,
    REFAUDIT_LIVE_COUNT,
    REFAUDIT_NAME,
    REFAUDIT_IGNORE,
    REFAUDIT_IGNORE_BEGIN,
    REFAUDIT_IGNORE_END,
    REFAUDIT_LIVE_BYTES,
    REFAUDIT_ENTRY_POINT
};

static inline long refaudit_ask(enum refaudit_request request, uintptr_t value, const char *text)
{
#ifdef __linux__
    static void *control;
    static int has_looked;
    void *(*const volatile look_up)(void *, const char *) = dlsym;
    if (!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE) && look_up) {
        __atomic_store_n(&control, look_up(NULL, "refaudit_control"), __ATOMIC_RELAXED);
        __atomic_store_n(&has_looked, 1, __ATOMIC_RELEASE);
    }
    void *found = __atomic_load_n(&control, __ATOMIC_RELAXED);
    if (found)
        return (__extension__(long (*)(int, uintptr_t, const char *)) found)((int)request, value,
                                                                             text);
#endif
    (void)request, (void)value, (void)text;
    return 0;
}

static inline int refaudit_is_active(void)
{
    return refaudit_ask(REFAUDIT_IS_ACTIVE, 0, NULL) != 0;
}

/* Marks this moment, for the two functions below. */
static inline long refaudit_checkpoint(void)
{
    return refaudit_ask(REFAUDIT_CHECKPOINT, 0, NULL);
}

/* How many handles were created since the checkpoint, on any thread, and are still owned. */
static inline long refaudit_leaked_since(long checkpoint)
{
    return refaudit_ask(REFAUDIT_LEAKED_SINCE, (uintptr_t)checkpoint, NULL);
}

/*
 * Prints a report of the handles leaked since the checkpoint on the current stderr, unless
 * suppressions cover them all. If recording has failed, it prints why. Returns whether it printed.
 */
static inline int refaudit_report_since(long checkpoint)
{
    return refaudit_ask(REFAUDIT_REPORT_SINCE, (uintptr_t)checkpoint, NULL) != 0;
}

/*
 * Counts the live handles of one type, such as "cl_event", or of all types if type is NULL. Returns
 * -1 for an unknown type.
 */
static inline long refaudit_live_count(const char *type)
{
    return refaudit_ask(REFAUDIT_LIVE_COUNT, 0, type);
}

/*
 * Like refaudit_live_count, but returns the bytes that the handles hold. For NULL, each byte counts
 * once: a pool's blocks count, and the segments that they were cut from do not.
 */
static inline long refaudit_live_bytes(const char *type)
{
    return refaudit_ask(REFAUDIT_LIVE_BYTES, 0, type);
}

/* Gives the handle a name, which reports will show. */
static inline void refaudit_name(const void *handle, const char *name)
{
    refaudit_ask(REFAUDIT_NAME, (uintptr_t)handle, name);
}

/* Keeps the handle from being reported as a leak. */
static inline void refaudit_ignore(const void *handle)
{
    refaudit_ask(REFAUDIT_IGNORE, (uintptr_t)handle, NULL);
}

/* Handles that this thread creates between begin and end are not reported as leaks. Pairs nest. */
static inline void refaudit_ignore_begin(void)
{
    refaudit_ask(REFAUDIT_IGNORE_BEGIN, 0, NULL);
}

static inline void refaudit_ignore_end(void)
{
    refaudit_ask(REFAUDIT_IGNORE_END, 0, NULL);
}

typedef void refaudit_recorder(const char *type, const void *handle, size_t bytes,
                               const void *segment);

/* Looks up one of the recorder's functions, and caches it in *known, where 1 means no recorder. */
static inline refaudit_recorder *refaudit_entry_point(long *known, const char *name)
{
    long address = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (!address) {
        address = refaudit_ask(REFAUDIT_ENTRY_POINT, 0, name);
        __atomic_store_n(known, address ? address : 1, __ATOMIC_RELAXED);
    }
    return address > 1 ? (refaudit_recorder *)address : NULL;
}

/*
 * With these three functions, refaudit checks your own pool's blocks, or your own reference-counted
 * objects, like any other handle. Call refaudit_create once the handle exists, and refaudit_release
 * before it can be reused.
 *
 * Reports call the type "user.TYPE". A process may name 16 types, each with up to 63 characters.
 * `bytes` may be 0. `segment` is the allocation that a block was cut from, such as a cl_mem or a
 * device pointer, so that its memory is not counted twice; or NULL.
 */
static inline void refaudit_create(const char *type, const void *handle, size_t bytes,
                                   const void *segment)
{
    static long known;
    refaudit_recorder *record = refaudit_entry_point(&known, "refaudit_create");
    if (record)
        record(type, handle, bytes, segment);
}

static inline void refaudit_retain(const char *type, const void *handle)
{
    static long known;
    refaudit_recorder *record = refaudit_entry_point(&known, "refaudit_retain");
    if (record)
        record(type, handle, 0, NULL);
}

static inline void refaudit_release(const char *type, const void *handle)
{
    static long known;
    refaudit_recorder *record = refaudit_entry_point(&known, "refaudit_release");
    if (record)
        record(type, handle, 0, NULL);
}

#endif
