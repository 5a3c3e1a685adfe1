#include "ledger/names.h"

#include <string.h>

enum {
    SIZE_CLASSES = 11 /* 32 bytes to 32 KiB */
};

/* A list of spare records for each size. A spare record's `length` holds the ref of the next. */
static PER_PROCESS struct {
    uint8_t lock;
    ledger_ref spare[SIZE_CLASSES];
} names;

ledger_ref names_add(const char *name)
{
    const size_t overhead = sizeof(struct ledger_text) + 1;
    size_t length = strnlen(name, (LEDGER_UNIT << (SIZE_CLASSES - 1)) - overhead), size_class = 0;
    while ((size_t)LEDGER_UNIT << size_class < length + overhead)
        size_class++;
    lock_take(&names.lock);
    ledger_ref ref = names.spare[size_class];
    if (ref)
        names.spare[size_class] = ((struct ledger_text *)ledger_at(ref))->length;
    lock_drop(&names.lock);
    if (ref || (ref = ledger_allocate(NULL, (size_t)LEDGER_UNIT << size_class)))
        ledger_write_text(ref, name, length);
    return ref;
}

void names_drop(ledger_ref name)
{
    if (!name)
        return;
    struct ledger_text *text = ledger_at(name);
    ledger_ref *spare = &names.spare[__builtin_ctz(text->head.units)];
    STORE(text->head.kind, LEDGER_FREE);
    lock_take(&names.lock);
    STORE(text->length, *spare);
    *spare = name;
    lock_drop(&names.lock);
}
