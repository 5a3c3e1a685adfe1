#include "ledger/notes.h"

#include <string.h>

enum {
    MAX_NOTES = 256
};

static PER_PROCESS struct {
    uint8_t lock;
    bool has_unknown_abi;
    uint32_t count;
    ledger_ref list[MAX_NOTES];
} notes;

static bool is_noted(enum ledger_note_kind kind, const char *text)
{
    for (uint32_t i = 0; i < notes.count; i++) {
        const struct ledger_note *note = ledger_at(notes.list[i]);
        const struct ledger_text *noted = ledger_at(note->text);
        if (note->head.tag == kind && strcmp(noted->bytes, text) == 0)
            return true;
    }
    return false;
}

NOINLINE void notes_add(enum ledger_note_kind kind, const char *text)
{
    if (!ledger_current())
        return;
    /* The last place is kept for these two kinds, since one such note decides the verdict. */
    size_t room =
        kind == NOTE_UNKNOWN_ABI || kind == NOTE_TOO_MANY_TYPES ? MAX_NOTES : MAX_NOTES - 1;
    if (kind == NOTE_UNKNOWN_ABI)
        STORE(notes.has_unknown_abi, true);
    lock_take(&notes.lock);
    if (notes.count < room && !is_noted(kind, text)) {
        ledger_ref text_ref = ledger_add_text(text);
        ledger_ref ref = text_ref ? ledger_allocate(NULL, sizeof(struct ledger_note)) : 0;
        if (ref) {
            struct ledger_note *note = ledger_at(ref);
            note->text = text_ref;
            ledger_publish(&note->head, LEDGER_NOTE, kind);
            notes.list[notes.count++] = ref;
        }
    }
    lock_drop(&notes.lock);
}

bool notes_have_unknown_abi(void)
{
    return LOAD(notes.has_unknown_abi);
}
