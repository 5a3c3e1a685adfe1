#include "stacks/script_stack.h"

#include "base/settings.h"
#include "common/option_table.h"
#include "stacks/depot.h"
#include "stacks/java/frames.h"
#include "stacks/python.h"

#include <errno.h>
#include <string.h>

enum {
    KNOWN_STACKS = 4096,
    KNOWN_JAVA_FRAMES = 1024,
    KNOWN_LINES = 1 << 16,
};

struct script_cache {
    struct known_stack {
        uint64_t key;
        struct ledger_stack *stack;
    } stacks[KNOWN_STACKS];
    struct python_frame frames[MAX_STACK_DEPTH];
    struct script_line line;
    struct java_frame java_frames[MAX_STACK_DEPTH + 1];
    struct java_line java_line;
    struct known_java_frame {
        struct java_frame frame;
        ledger_ref line; /* 0 for a hidden frame */
    } known_java_frames[KNOWN_JAVA_FRAMES];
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

struct line {
    const char *function;
    const char *file;
    uint32_t line;
    uint8_t tag;
};

static ledger_ref write_line(const struct line *line)
{
    ledger_ref ref = ledger_allocate(NULL, sizeof(struct ledger_script_line));
    if (ref) {
        struct ledger_script_line *record = ledger_at(ref);
        record->function = ledger_add_text(line->function);
        record->file = ledger_add_text(line->file);
        record->line = line->line;
        ledger_publish(&record->head, LEDGER_SCRIPT_LINE, line->tag);
    }
    return ref;
}

static ledger_ref intern_line(const struct line *line)
{
    uint64_t hash =
        hash_on(hash_on((uint64_t)line->line << 8 | line->tag, line->file), line->function);
    lock_take(&lines.lock);
    if (!lines.table)
        lines.table = memory_map(KNOWN_LINES * sizeof *lines.table);
    struct known_line *known = lines.table ? &lines.table[hash % KNOWN_LINES] : NULL;
    while (known && known->ref && known->hash != hash)
        known = &lines.table[(size_t)(known - lines.table + 1) % KNOWN_LINES];
    if (known && !known->ref && lines.count++ < KNOWN_LINES * 3 / 4)
        *known = (struct known_line){hash, write_line(line)};
    ledger_ref ref = known ? known->ref : 0;
    lock_drop(&lines.lock);
    return ref;
}

uint64_t script_stack_frame(const struct script_line *line)
{
    return (uint64_t)FRAME_SCRIPT << FRAME_SHIFT |
           intern_line(&(struct line){line->function, line->file, line->line, 0});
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
        struct line line = {state->line.function, state->line.file, state->line.line,
                            state->frames[i].is_entry ? SCRIPT_IS_ENTRY : 0};
        state->joined[wanted.depth++] = (uint64_t)FRAME_SCRIPT << FRAME_SHIFT | intern_line(&line);
    }
    return depot_intern(&wanted, state->joined);
}

/*
 * Frames can be cached by their method's id: HotSpot never reuses one, even once its class is
 * unloaded.
 */
static ledger_ref intern_java_frame(struct script_cache *state, const struct java_frame *frame)
{
    struct known_java_frame *known =
        &state->known_java_frames[mix(mix((uintptr_t)frame->method) + (uint64_t)frame->location) %
                                  KNOWN_JAVA_FRAMES];
    if (known->frame.method == frame->method && known->frame.location == frame->location)
        return known->line;
    *known = (struct known_java_frame){*frame, 0};
    struct java_line *line = &state->java_line;
    if (java_describe(frame, line)) {
        uint8_t tag = (frame->location == JAVA_NATIVE_LOCATION ? SCRIPT_IS_NATIVE : 0) |
                      (line->is_of_platform ? SCRIPT_IS_OF_PLATFORM : 0);
        known->line = intern_line(&(struct line){line->function, line->file, line->line, tag});
    }
    return known->line;
}

/* Java's frames take the place of the generated code, whose address changes as it is compiled. */
static struct ledger_stack *join_java(struct script_cache *state, struct ledger_stack *native)
{
    int saved_errno = errno;
    size_t count = java_walk(state->java_frames, settings.depth + 1);
    bool is_cut = count > settings.depth;
    struct ledger_stack wanted = {
        .function = native->function,
        .within = native->within,
        .flags =
            (uint16_t)((native->flags & ((1 << STACK_END_SHIFT) - 1) & ~STACK_MADE_ORDERED_QUEUE) |
                       (is_cut ? STACK_TRUNCATED | WALK_END_DEPTH << STACK_END_SHIFT
                               : WALK_END_OUTERMOST << STACK_END_SHIFT))};
    for (size_t i = 0; i < native->depth && native->frames[i] >> FRAME_SHIFT != FRAME_NO_MODULE;
         i++)
        state->joined[wanted.depth++] = native->frames[i];
    for (size_t i = 0; i < count - is_cut; i++) {
        ledger_ref line = intern_java_frame(state, &state->java_frames[i]);
        if (line)
            state->joined[wanted.depth++] = (uint64_t)FRAME_SCRIPT << FRAME_SHIFT | line;
    }
    errno = saved_errno;
    return count ? depot_intern(&wanted, state->joined) : native;
}

NOINLINE struct ledger_stack *script_stack_extend(struct script_cache **cache,
                                                  struct ledger_stack *native)
{
    if (!*cache && !(*cache = memory_map(sizeof **cache)))
        return native;
    struct script_cache *state = *cache;
    if (native->flags & STACK_IN_JAVA)
        return join_java(state, native);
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
