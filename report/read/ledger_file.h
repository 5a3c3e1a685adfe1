/* Reads a ledger into memory and checks its records, since the file may be damaged. */
#pragma once

#include "model/model.h"

typedef LIST(ledger_ref) ref_list;

struct ledger_file {
    const char *path;
    char *bytes;
    /* For each LEDGER_UNIT bytes, the kind of record that starts there, or LEDGER_UNUSED. */
    uint8_t *kinds;
    ledger_ref units;
    const struct ledger_header *header;
    bool is_locked; /* its process still has it mapped */
    /*
     * The records of each kind. A handle is listed only if it has references or children. Entries
     * and texts are not listed.
     */
    ref_list records[LEDGER_KINDS];
};

/* Returns what is wrong with the file, or NULL. Call ledger_file_free either way. */
const char *ledger_file_read(struct ledger_file *file, const char *path);
const char *ledger_file_index(struct ledger_file *file, size_t size);
void ledger_file_free(struct ledger_file *file);

/* These write into the ledger how a process ended, but only if it is that process's ledger. */
void ledger_file_note_killing(const char *path, const struct ledger_killing *killing);
void ledger_file_note_status(const char *path, int32_t pid, int32_t status);

/* The id of the ledger's process, or -1 if the file is not a ledger. */
int32_t ledger_file_pid(const char *path);

/* NULL unless a whole record of that kind starts there. */
static inline const void *ledger_get(const struct ledger_file *file, ledger_ref ref,
                                     enum ledger_kind kind)
{
    if (ref >= file->units || file->kinds[ref] != kind)
        return NULL;
    return file->bytes + (size_t)ref * LEDGER_UNIT;
}

/* Valid until the file is freed; NULL for no text. */
const char *ledger_text(const struct ledger_file *file, ledger_ref ref);

/* As ledger_get, but returns each entry only once, so that a damaged list cannot loop for ever. */
const struct ledger_entry *ledger_take_entry(struct ledger_file *file, ledger_ref ref);
