#include "stacks/script_stack.h"

#include "base/settings.h"
#include "common/option_table.h"
#include "stacks/depot.h"
#include "stacks/python.h"

#include <string.h>

enum {
    KNOWN_STACKS = 4096,
    KNOWN_LINES = 1 << 16,
};

struct script_cache {
    struct known_stack {
        uint64_t key;
        struct ledger_stack *stack;
    } stacks[KNOWN_STACKS];
    struct python_frame frames[MAX_STACK_DEPTH];
    struct python_line line;
    uint64_t joined[2 * MAX_STACK_DEPTH];
};

static PER_PROCESS struct {
    uint8_t lock;
    uint32_t count;
    struct known_line {
        uint64_t hash;
        ledger_ref ref;
    } * table;
} lines;

static uint64_t hash_on(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = mix(hash ^ (unsigned char)*text);
    return mix(hash + 1);
}

static ledger_ref write_line(const struct python_line *line, bool is_entry)
{
    ledger_ref ref = ledger_allocate(NULL, sizeof(struct ledger_script_line));
    if (ref) {
        struct ledger_script_line *record = ledger_at(ref);
        record->function = ledger_add_text(line->function);
        record->file = ledger_add_text(line->file);
        record->line = line->line;
        ledger_publish(&record->head, LEDGER_SCRIPT_LINE, is_entry);
    }
    return ref;
}

static ledger_ref intern_line(const struct python_line *line, bool is_entry)
{
    uint64_t hash =
        hash_on(hash_on(2 * (uint64_t)line->line + is_entry, line->file), line->function);
    lock_take(&lines.lock);
    if (!lines.table)
        lines.table = memory_map(KNOWN_LINES * sizeof *lines.table);
    struct known_line *known = lines.table ? &lines.table[hash % KNOWN_LINES] : NULL;
    while (known && known->ref && known->hash != hash)
        known = &lines.table[(size_t)(known - lines.table + 1) % KNOWN_LINES];
    if (known && !known->ref && lines.count++ < KNOWN_LINES * 3 / 4)
        *known = (struct known_line){hash, write_line(line, is_entry)};
    ledger_ref ref = known ? known->ref : 0;
    lock_drop(&lines.lock);
    return ref;
}

uint64_t script_stack_frame(const struct python_line *line)
{
    return (uint64_t)FRAME_SCRIPT << FRAME_SHIFT | intern_line(line, false);
}

static struct ledger_stack *join(struct script_cache *state, const struct ledger_stack *native,
                                 size_t count)
{
    struct ledger_stack wanted = {.function = native->function,
                                  .within = native->within,
                                  .flags = native->flags,
                                  .depth = native->depth};
    memcpy(state->joined, native->frames, native->depth * sizeof *native->frames);
    for (size_t i = 0; i < count; i++) {
        python_describe(&state->frames[i], &state->line);
        state->joined[wanted.depth++] = (uint64_t)FRAME_SCRIPT << FRAME_SHIFT |
                                        intern_line(&state->line, state->frames[i].is_entry);
    }
    return depot_intern(&wanted, state->joined);
}

SELDOM struct ledger_stack *script_stack_extend(struct script_cache **cache,
                                                struct ledger_stack *native)
{
    if (!*cache && !(*cache = memory_map(sizeof **cache)))
        return native;
    struct script_cache *state = *cache;
    size_t count = python_walk(state->frames, settings.depth, native->flags & STACK_AT_EXIT);
    if (!count)
        return native;
    uint64_t key = native->self;
    for (size_t i = 0; i < count; i++)
        key = mix(key) + python_identify(&state->frames[i]);
    struct known_stack *known = &state->stacks[mix(key) % KNOWN_STACKS];
    if (known->key != key || !known->stack)
        *known = (struct known_stack){key, join(state, native, count)};
    else if (settings.verify_stacks && join(state, native, count) != known->stack)
        ledger_stop(TROUBLE_STACK_MISMATCH, 0);
    return known->stack;
}
