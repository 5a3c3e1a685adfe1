/*
 * Reads the resident memory of a ledger's process from /proc, and keeps a timeline of it. The
 * recorder itself does not know that figure.
 */
#pragma once

#include "model/model.h"

struct resident {
    uint64_t bytes;
    uint64_t anonymous; /* the part that no file backs, so without the ledger and the libraries */
};

/*
 * The id under which we see the process that has this ledger mapped, or 0. It differs from the id
 * in the ledger if the process is in another pid namespace.
 */
int32_t resident_find_process(const char *ledger, int32_t recorded_pid);

/* All zeros if the process is gone. */
struct resident resident_read(int32_t pid);

void resident_add_sample(struct ledger_host_memory *memory, uint64_t resident_bytes,
                         struct ledger_host_sample sample);
