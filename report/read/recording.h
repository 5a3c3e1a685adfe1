/*
 * A recording is one ledger under analysis. It has the ledger's process, types, modules and counts,
 * and caches the stacks and timelines that are worked out when first needed.
 */
#pragma once

#include "read/ledger_file.h"

/*
 * A tally is the sum of a gauge's per-thread counters, which the ledger calls cells. It covers
 * either one type of handle, or the handles that one stack created.
 */
struct tally {
    const struct ledger_gauge *gauge;
    const struct ledger_long_gauge *more; /* NULL in older ledgers */
    const struct ledger_bytes *bytes;     /* NULL there too, and for a type without a size */
    const struct handle_type *type;
    uint64_t created;
    uint64_t ended;
    uint64_t ended_at_exit; /* this and the next two: only for one stack */
    uint64_t ended_complete;
    uint64_t bytes_at_exit;
    uint64_t retained; /* this and the next: only for a whole type */
    uint64_t released;
    uint64_t live;
    uint64_t live_bytes;
    uint64_t lost; /* live handles for which the search found no holder */
    bool is_kept;  /* some of its handles are reported as kept by a library */
    const struct series *series;
};

struct recording {
    struct ledger_file *file;
    struct report *report;
    struct process *process;
    struct handle_type types[UINT8_MAX + 1];
    const struct ledger_module **modules; /* by number; each has a path */
    size_t module_count;
    struct map_entry *resolved; /* the cache of symbols/stacks.c */
    struct map_entry *searches; /* the cache of diagnose/paths/paths.c */
    struct map_entry *tally_by_gauge;
    LIST(struct tally *) tallies;
    /* An API whose library ran, although no call to that API was seen; or NULL. */
    const char *bypassed_api;
    bool has_run_out; /* a call failed for lack of memory or resources, with no recovery */
    struct ledger_activity last_activity;
    uint64_t unreadable; /* the number of records that refer to nothing valid */
    LIST(struct finding *) late_releases;
};

void recording_open(struct recording *recording, struct report *report, struct ledger_file *file);

/* These return NULL where the ledger has no such thing. */
const struct handle_type *recording_type(const struct recording *recording, uint8_t tag);
struct tally *recording_tally(struct recording *recording, ledger_ref gauge);

const struct series *recording_series(struct recording *recording, struct tally *tally);
