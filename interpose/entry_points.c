#include "entry_points.h"

#include "session.h"

#include <string.h>

enum {
    MAX_SLOTS = 128
};

static uint32_t unmodelled_apis;

bool entry_points_unmodelled(unsigned api)
{
    return LOAD(unmodelled_apis) >> api & 1;
}

static void note_unmodelled(unsigned api, const char *name)
{
    __atomic_or_fetch(&unmodelled_apis, 1U << api, __ATOMIC_SEQ_CST);
    session_note(NOTE_UNMODELLED, name);
}

static void wrap(const struct call *call, const char *name, void **function)
{
    const struct api_function *known = api_find_function(name);
    if (known)
        *function = binding_wrap(known, *function);
    else if (!api_is_plain(&apis[call->function->api], name))
        note_unmodelled(call->function->api, name);
}

SELDOM void entry_points_wrap_result(struct call *call)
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

static SELDOM void note_unmodelled_slot(const struct api_function *getter, size_t slot)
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
 * The caller's table is as long as its own headers say, which we cannot know, and the loader fills
 * as much as the version asked for. So the loader fills a scratch table, and only the slots that it
 * wrote are passed on.
 */
SELDOM uintptr_t entry_points_fill_table(const struct call *call)
{
    const struct api_function *getter = call->function;
    void **table = (void **)call->words[getter->table_word];
    if (!table)
        return call_forward(call->binding, call->words);

    static char untouched;
    void *scratch[MAX_SLOTS];
    uintptr_t words[FIRST_STACK_WORD];
    for (size_t i = 0; i < MAX_SLOTS; i++)
        scratch[i] = &untouched;
    memcpy(words, call->words, sizeof words);
    words[getter->table_word] = (uintptr_t)scratch;
    uintptr_t result = call_forward(call->binding, words);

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
