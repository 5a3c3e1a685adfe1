/* Reads a ledger into memory, and trusts nothing in it. */
#pragma once

#include "model/model.h"

typedef LIST(ledger_ref) ref_list;

struct ledger_file {
    const char *path;
    char *bytes;
    uint8_t *kinds; /* of the record that starts at each unit, or LEDGER_UNUSED */
    ledger_ref units;
    const struct ledger_header *header;
    bool is_locked; /* its process still has it mapped */
    /* Records by kind. Of handles, only the owned ones and the parents; of entries, none. */
    ref_list records[LEDGER_KINDS];
};

/* Returns what is wrong with the file, or NULL. Free it either way. */
const char *ledger_file_read(struct ledger_file *file, const char *path);
const char *ledger_file_index(struct ledger_file *file, size_t size);
void ledger_file_free(struct ledger_file *file);

/* Writes down how its process ended, if this is the ledger of that process. */
void ledger_file_note_killing(const char *path, const struct ledger_killing *killing);
void ledger_file_note_status(const char *path, int32_t pid, int32_t status);

/* -1 if it is no ledger. */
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

/* As ledger_get, but only once for each entry, so that no walk can go round in circles. */
const struct ledger_entry *ledger_take_entry(struct ledger_file *file, ledger_ref ref);
