#include "entry/lookups.h"

#include "entry/binding.h"
#include "entry/unknown_functions.h"
#include "handles/misuse.h"
#include "ledger/notes.h"

#include <string.h>

enum {
    MAX_SLOTS = 128
};

static void note_unmodelled(unsigned api, const char *name)
{
    misuse_expect_unseen_creates(api);
    notes_add(NOTE_UNMODELLED, name);
}

/* Whether a lookup with the newest version that the table knows finds the same function. */
static NOINLINE bool is_known_version(const struct call *call, const void *found)
{
    const struct api_function *getter = call->function;
    int32_t newest = apis[getter->api].newest;
    if ((int32_t)call->words[getter->version_word] <= newest)
        return true;
    void *known = NULL;
    uintptr_t words[FIRST_STACK_WORD];
    memcpy(words, call->words, sizeof words);
    words[getter->version_word] = (uintptr_t)newest;
    words[getter->function_word] = (uintptr_t)&known;
    return (int32_t)forward(call->target, words) == 0 && known == found;
}

/*
 * A lookup names a function without the _v2 suffix that it got when its arguments changed, so the
 * version decides which table entry applies.
 */
static NOINLINE const struct api_function *revision_for(const struct api_function *first,
                                                        int32_t version)
{
    char name[96];
    struct writer writer = WRITER(name);
    write_text(&writer, first->name);
    write_text(&writer, "_v2");
    const struct api_function *second = api_find_function(name);
    return second && second->since > first->since && version >= second->since ? second : first;
}

static void wrap_version(const struct call *call, const struct api_function *known, void **function)
{
    int32_t version = (int32_t)call->words[call->function->version_word];
    if (version < known->since)
        return;
    known = revision_for(known, version);
    if (is_known_version(call, *function))
        *function = binding_wrap(known, *function);
    else
        notes_add(NOTE_UNKNOWN_ABI, known->name);
}

static void wrap(const struct call *call, const char *name, void **function)
{
    const struct api_function *known = api_find_function(name);
    bool is_by_version = call->function->version_word != NO_WORD;
    if (known && is_by_version)
        wrap_version(call, known, function);
    else if (known)
        *function = binding_wrap(known, *function);
    else if (!api_is_plain(&apis[call->function->api], name))
        note_unmodelled(call->function->api, name);
    if (!known && unknown_functions_may_change_counts(name))
        *function = binding_wrap_unknown(name, *function);
}

NOINLINE void lookups_wrap_result(struct call *call)
{
    const struct api_function *getter = call->function;
    const char *name = (const char *)call_word(call, getter->name_word);
    void *returned = (void *)call->result;
    bool is_returned = getter->function_word == RESULT_WORD;
    void **function = is_returned ? &returned : (void **)call->words[getter->function_word];
    if (call->succeeded && name && function && *function)
        wrap(call, name, function);
    if (is_returned)
        call->result = (uintptr_t)returned;
}

static NOINLINE void note_unmodelled_slot(const struct api_function *getter, size_t slot)
{
    char name[96];
    struct writer writer = WRITER(name);
    write_text(&writer, getter->name);
    write_text(&writer, "[");
    write_number(&writer, slot, 10);
    write_text(&writer, "]");
    note_unmodelled(getter->api, name);
}

/*
 * The caller's table is as long as its own headers say, which the recorder cannot know, and the
 * loader fills as many slots as the requested version has. So the loader fills a scratch table, and
 * only the slots that it wrote are copied to the caller's.
 */
NOINLINE uintptr_t lookups_fill_table(const struct call *call)
{
    const struct api_function *getter = call->function;
    void **table = (void **)call->words[getter->table_word];
    if (!table)
        return forward(call->target, call->words);

    static char untouched;
    void *scratch[MAX_SLOTS];
    uintptr_t words[FIRST_STACK_WORD];
    for (size_t i = 0; i < MAX_SLOTS; i++)
        scratch[i] = &untouched;
    memcpy(words, call->words, sizeof words);
    words[getter->table_word] = (uintptr_t)scratch;
    uintptr_t result = forward(call->target, words);

    for (size_t i = 0; i < MAX_SLOTS; i++) {
        if (scratch[i] == &untouched)
            continue;
        table[i] = scratch[i];
        if (i < getter->slot_count && getter->slots[i] != NO_FUNCTION) {
            table[i] = binding_wrap(&api_functions[getter->slots[i]], scratch[i]);
        } else if (i >= getter->slot_count && scratch[i]) {
            note_unmodelled_slot(getter, i);
        }
    }
    return result;
}
