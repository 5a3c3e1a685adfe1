/* One ledger under analysis: its process, types, sites and stacks, each resolved when first used.
 */
#pragma once

#include "read/ledger_file.h"

/* A gauge with its cells summed. */
struct tally {
    const struct ledger_gauge *gauge;
    const struct ledger_long_gauge *more; /* these two are NULL in older ledgers */
    const struct ledger_bytes *bytes;     /* and for a type without a size */
    const struct handle_type *type;
    uint64_t created;
    uint64_t ended;
    uint64_t ended_at_exit; /* these three for a site */
    uint64_t ended_complete;
    uint64_t bytes_at_exit;
    uint64_t retained; /* these two for a whole type */
    uint64_t released;
    uint64_t live;
    uint64_t live_bytes;
    uint64_t lost; /* of those */
    bool is_kept;  /* those are reported as a library's own */
    const struct series *series;
};

struct recording {
    struct ledger_file *file;
    struct report *report;
    struct process *process;
    struct handle_type types[UINT8_MAX + 1];
    const struct ledger_module **modules; /* by number; each has a path */
    size_t module_count;
    struct map_entry *resolved; /* for whoever names its stacks */
    struct map_entry *searches; /* for whoever finds paths in them */
    struct map_entry *tally_by_gauge;
    LIST(struct tally *) tallies;
    const char *bypassed_api; /* one whose library ran, though no call to it was seen; or NULL */
    bool has_run_out;         /* of memory or resources, and did not recover */
    struct ledger_activity last_activity;
    uint64_t unreadable; /* records that point at nothing */
    LIST(struct finding *) late_releases;
};

void recording_open(struct recording *recording, struct report *report, struct ledger_file *file);

/* These return NULL where the ledger has no such thing. */
const struct handle_type *recording_type(const struct recording *recording, uint8_t tag);
struct tally *recording_tally(struct recording *recording, ledger_ref gauge);

const struct series *recording_series(struct recording *recording, struct tally *tally);
