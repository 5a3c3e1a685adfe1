/* A checked process, and how many handles and bytes it held over time. */
#pragma once

#include "common/ledger_format.h"
#include "model/stack.h"

struct handle_type {
    const char *name;
    const char *api;
    const char *released_by;
    uint32_t flags;
};

enum process_end {
    END_EXIT,
    END_ABNORMAL,
    END_RUNNING,
};

struct total;

struct process {
    int32_t pid;
    int32_t rank;
    const char *host;
    const char *label;
    const char *ledger;
    LIST(const char *) command;
    enum process_end end;
    bool is_incomplete;
    bool is_go;        /* so it runs no exit handlers, and its memory is not searched */
    bool left_at_once; /* by _exit(0), with no chance to clean up; its end counts as abnormal */
    int32_t signal;    /* that ended it, if known */
    int32_t exit_status;
    uint32_t ledger_version;
    uint64_t calls;
    uint64_t started_unix_ms;
    uint64_t duration_ms;
    uint64_t live_bytes; /* this and peak_bytes cover all types, and count each byte once */
    uint64_t peak_bytes;
    int32_t visible_pid;     /* of a running process, in our own pid namespace; or 0 */
    uint64_t resident_bytes; /* at the last reading; this and the peak are 0 if there was none */
    uint64_t peak_resident_bytes;
    const struct ledger_host_memory *host_memory; /* NULL if its resident memory was not sampled */
    bool grows_outside_handles;
    LIST(struct total) totals; /* of this process alone */
};

/* A count of live handles at one time. low and high are the extremes since the previous sample. */
struct sample {
    uint32_t ms;
    uint32_t live;
    uint32_t low;
    uint32_t high;
    struct ledger_byte_sample bytes;
};

struct series {
    const struct process *process;
    uint32_t peak;
    bool has_bytes;
    size_t count;
    struct sample samples[LEDGER_SAMPLES + 2];
};

static inline uint64_t series_peak_bytes(const struct series *series)
{
    uint64_t peak = 0;
    for (size_t i = 0; i < series->count; i++) {
        struct ledger_byte_sample bytes = series->samples[i].bytes;
        uint64_t most = bytes.high > bytes.live ? bytes.high : bytes.live;
        peak = most > peak ? most : peak;
    }
    return peak;
}

typedef LIST(const struct series *) timeline;

/* A holding is the handles and bytes of one type that one stack, or one line, held at a moment. */
struct holding {
    struct handle_type type;
    const struct stack *stack;
    uint64_t count;
    uint64_t bytes;
    bool is_growing;
    const struct series *series;
};

typedef LIST(struct holding) holding_list;

/*
 * A moment is a record of what one process held at one time: when its memory peaked, or when a call
 * was refused.
 */
struct moment {
    const struct process *process;
    uint32_t ms;
    uint64_t count;
    uint64_t bytes;
    /* What pools had allocated to cut those bytes from; only for a refused call. */
    uint64_t bytes_in_segments;
    holding_list largest; /* by line; the most bytes first */
    holding_list stacks;  /* the same by stack, and a much longer list */
};

/* A library's pool whose blocks refaudit does not see, and its size at the process's peak. */
struct opaque_pool {
    const char *owner;
    uint64_t bytes;
};

/* The counts for one handle type, in one process or summed over all. */
struct total {
    const char *type;
    const char *api;
    uint64_t created;
    uint64_t retained;
    uint64_t released;
    uint64_t live;
    uint64_t peak;
    uint64_t budget;
    bool has_budget;
    bool has_size;
    bool has_peak_bytes; /* older ledgers lack it */
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t budget_bytes; /* 0 for none */
    /* The peak of this type's bytes, in the process that had most; may be NULL. */
    const struct moment *at_peak;
    timeline timeline;
};
