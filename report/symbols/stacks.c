#include "symbols/stacks.h"

#include "base/text.h"
#include "common/option_table.h"
#include "model/machines.h"
#include "symbols/go/go_frames.h"
#include "symbols/java_frames.h"
#include "symbols/jit/jit.h"
#include "symbols/jit/tiers.h"
#include "symbols/makers.h"
#include "symbols/objects.h"
#include "symbols/runtime_calls.h"
#include "symbols/source.h"
#include "symbols/symbols.h"
#include "symbols/tail_calls.h"

#include <string.h>

typedef LIST(const struct frame *) frame_list;

enum {
    LARGEST_STACK = 8 << 20
};

enum resolved_kind {
    RESOLVED_STACK,
    RESOLVED_MODULE,
    RESOLVED_JIT,
    RESOLVED_POINTERS,
};

struct module *stacks_module(struct recording *recording, uint64_t frame)
{
    uint64_t number = frame >> FRAME_SHIFT;
    const struct ledger_module *record =
        number < recording->module_count ? recording->modules[number] : NULL;
    void **module = record ? map_slot(&recording->resolved, number, RESOLVED_MODULE) : NULL;
    if (module && !*module)
        *module = symbols_module(ledger_text(recording->file, record->path), record);
    return module ? *module : NULL;
}

const struct machine *stacks_machine(const struct recording *recording, uint64_t number)
{
    return number < recording->module_count && recording->modules[number]
               ? machines_of_module(recording->modules[number]->flags)
               : NULL;
}

/* The virtual machine that has this frame's code or generated it, or NULL. */
static const struct machine *machine_of_frame(const struct recording *recording, uint64_t raw)
{
    const struct machine *machine = stacks_machine(recording, raw >> FRAME_SHIFT);
    for (size_t i = 0; raw >> FRAME_SHIFT == FRAME_NO_MODULE && i < recording->module_count; i++)
        machine = machine ? machine : stacks_machine(recording, i);
    return machine;
}

/* Which of these frames a call has depends on what the machine has compiled so far. */
static const struct frame *as_machines_own(const struct frame *original)
{
    struct frame *frame = pool_allocate(1, sizeof *frame);
    *frame = *original;
    frame->is_managed = frame->is_foreign = frame->is_passage = true;
    return frame;
}

static void add_native(frame_list *frames, struct recording *recording, uint64_t raw)
{
    struct module *module = stacks_module(recording, raw);
    /* Further out lies the launcher, which no more asked for the call than the machine did. */
    bool is_managed = machine_of_frame(recording, raw) ||
                      (frames->count && frames->items[frames->count - 1]->is_managed);
    if (module) {
        struct frames resolved = symbols_resolve(module, raw & FRAME_VALUE_MASK);
        for (size_t i = 0; i < resolved.count; i++) {
            const struct frame *frame = &resolved.items[i];
            /* A program may have the machine linked in. */
            APPEND(*frames, is_managed && !source_exists(frame) ? as_machines_own(frame) : frame);
        }
        return;
    }
    struct frame *frame = pool_allocate(1, sizeof *frame);
    frame->offset = (raw & FRAME_VALUE_MASK) - 1;
    void **jit = map_slot(&recording->resolved, 0, RESOLVED_JIT);
    if (!*jit)
        *jit = jit_open(recording->process);
    jit_describe(*jit, frame);
    symbols_finish_frame(frame);
    frame->is_managed = is_managed;
    APPEND(*frames, is_managed && !frame->function ? as_machines_own(frame) : frame);
}

/* Adds the Python frames that one native frame of the interpreter ran. Returns the next. */
static size_t add_python(frame_list *frames, struct recording *recording,
                         const struct ledger_stack *raw, size_t next)
{
    const struct ledger_file *file = recording->file;
    while (next < raw->depth) {
        const struct ledger_script_line *line =
            ledger_get(file, (ledger_ref)raw->frames[next++], LEDGER_SCRIPT_LINE);
        if (!line)
            continue;
        struct frame *frame = pool_allocate(1, sizeof *frame);
        *frame = (struct frame){.function = pool_text(ledger_text(file, line->function)),
                                .file = pool_text(ledger_text(file, line->file)),
                                .line = line->line,
                                .language = raw->flags & STACK_IN_MONO ? "mono" : "python",
                                .is_managed = raw->flags & STACK_IN_MONO,
                                .built_unix_ns = recording->process->started_unix_ms * 1000000};
        symbols_finish_frame(frame);
        APPEND(*frames, frame);
        if (line->head.tag)
            break;
    }
    return next;
}

static void add_java(frame_list *frames, struct recording *recording,
                     const struct ledger_stack *raw, size_t next, const char *call)
{
    const struct ledger_file *file = recording->file;
    struct frame *added = pool_allocate(raw->depth + 1U, sizeof *added);
    uint8_t *tags = pool_allocate(raw->depth + 1U, sizeof *tags);
    size_t count = 0;
    for (; next < raw->depth; next++) {
        const struct ledger_script_line *line =
            ledger_get(file, (ledger_ref)raw->frames[next], LEDGER_SCRIPT_LINE);
        if (!line || !ledger_text(file, line->function))
            continue;
        const char *source = ledger_text(file, line->file);
        added[count] =
            (struct frame){.function = pool_text(ledger_text(file, line->function)),
                           .file = source && *source ? pool_text(source) : NULL,
                           .line = line->line,
                           .language = "java",
                           .is_managed = true,
                           .built_unix_ns = recording->process->started_unix_ms * 1000000};
        symbols_finish_frame(&added[count]);
        APPEND(*frames, &added[count]);
        tags[count++] = line->head.tag;
    }
    java_frames_classify(added, tags, count, call);
}

static void add_tail_calls(frame_list *frames, struct recording *recording,
                           const struct ledger_stack *raw, size_t i, const char *call)
{
    struct module *module = stacks_module(recording, raw->frames[i]);
    struct arrival arrival = {0, call};
    if (i > 0 && stacks_module(recording, raw->frames[i - 1]) == module)
        arrival = (struct arrival){(raw->frames[i - 1] & FRAME_VALUE_MASK) - 1, NULL};
    else if (i > 0)
        arrival.symbol = frames->count ? frames->items[frames->count - 1]->function : NULL;
    struct frames gone = {0};
    if (module && symbols_has_lines(module))
        gone = tail_calls_between(&recording->report->call_sites, module,
                                  raw->frames[i] & FRAME_VALUE_MASK, arrival);
    for (size_t k = 0; k < gone.count; k++)
        APPEND(*frames, &gone.items[k]);
}

/* Returns how many frames precede the first boundary. */
static size_t add_frames(frame_list *frames, struct recording *recording,
                         const struct ledger_stack *raw, const char *call)
{
    size_t native_count = 0, past_boundary = 0;
    while (native_count < raw->depth && raw->frames[native_count] >> FRAME_SHIFT != FRAME_SCRIPT)
        native_count++;
    size_t script = native_count;
    for (size_t i = 0; i < native_count && i < MAX_STACK_DEPTH; i++) {
        if (raw->frames[i] >> FRAME_SHIFT == FRAME_BOUNDARY) {
            past_boundary = past_boundary ? past_boundary : frames->count;
            continue;
        }
        uint16_t evaluators = (uint16_t)raw->frames[i];
        if (raw->frames[i] >> FRAME_SHIFT != FRAME_INTERPRETER) {
            add_tail_calls(frames, recording, raw, i, call);
            add_native(frames, recording, raw->frames[i]);
            evaluators = frames->count && text_equal(frames->items[frames->count - 1]->function,
                                                     "_PyEval_EvalFrameDefault");
        }
        while (evaluators-- && script < raw->depth)
            script = add_python(frames, recording, raw, script);
    }
    if (raw->flags & STACK_IN_JAVA)
        add_java(frames, recording, raw, script, call);
    while (script < raw->depth && !(raw->flags & STACK_IN_JAVA))
        script = add_python(frames, recording, raw, script);
    if (!frames->count)
        add_native(frames, recording, 1);
    return past_boundary;
}

static size_t choose_site(const struct stack *stack, size_t first, bool takes_tail_calls)
{
    for (size_t i = first; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        /* Beneath a script, native code without lines is somebody else's. */
        if ((stack->language && !frame->language && !frame->file) ||
            (frame->is_tail_call && !takes_tail_calls) || go_frames_is_cgos_closure(stack, i))
            continue;
        /* A static loader or a forwarding layer has a function of the same name. */
        if (!frame->is_foreign && !text_equal(frame->function, stack->call))
            return i;
    }
    while (!takes_tail_calls && first < stack->depth && stack->frames[first]->is_tail_call)
        first++;
    return first < stack->depth ? first : 0;
}

static size_t step_out_of_crates(const struct stack *stack)
{
    for (size_t i = stack->site; stack_site(stack)->is_in_crate && i < stack->depth; i++)
        if (!stack->frames[i]->is_in_crate && !stack->frames[i]->is_foreign &&
            stack->frames[i]->file)
            return i;
    return stack->site;
}

/* Steps over one component of a qualified name. The length leaves out template arguments. */
static bool next_component(const char **name, const char **start, size_t *length)
{
    if (!**name)
        return false;
    *start = *name;
    *length = strcspn(*name, "<:[");
    for (int nesting = 0; **name && (nesting || !text_starts_with(*name, "::")); ++*name)
        nesting += (**name == '<') - (**name == '>');
    if (**name)
        *name += 2;
    return true;
}

static bool copies_a_wrapper(const char *function)
{
    const char *class_name = NULL, *member = NULL, *start;
    size_t class_length = 0, member_length = 0, length;
    while (function && next_component(&function, &start, &length)) {
        class_name = member;
        class_length = member_length;
        member = start;
        member_length = length;
    }
    return class_name &&
           (text_equal(member, "operator=") ||
            (class_length == member_length && !memcmp(class_name, member, member_length)));
}

static const struct frame *find_wrapper_user(const struct stack *stack)
{
    if (!copies_a_wrapper(stack_site(stack)->function))
        return NULL;
    for (size_t i = stack->site + 1; i < stack->depth; i++)
        if (!stack->frames[i]->is_foreign)
            return stack->frames[i];
    return NULL;
}

static uint64_t key_of(const char *call, const struct stack *stack, size_t first)
{
    uint64_t key = hash_text(0, call);
    for (size_t i = first; i < stack->depth; i++)
        if (!stack->frames[i]->is_tail_call)
            key = hash_number(key, stack->frames[i]->place);
    return key;
}

static const char *explain_gap(struct recording *recording, const struct ledger_stack *raw,
                               const struct frame *site)
{
    for (size_t i = 0; !site->line && i < raw->depth; i++) {
        struct module *module = stacks_module(recording, raw->frames[i]);
        if (module && (raw->frames[i] & FRAME_VALUE_MASK) == site->offset + 1)
            return symbols_complaint(module);
    }
    return NULL;
}

static void explain_end(struct stack *stack, const struct ledger_stack *raw)
{
    static const struct {
        const char *name, *words;
    } ends[1 << (16 - STACK_END_SHIFT)] = {
        [WALK_END_OUTERMOST] = {"outermost", NULL},
        [WALK_END_DEPTH] = {"depth", NULL},
        [WALK_END_NO_TABLE] = {"no_table", "has no unwind table or frame pointer"},
        [WALK_END_BAD_FRAME] = {"bad_frame", "has an unwind table that leads to no caller"},
        [WALK_END_HARD_RULE] = {"unsupported_rule",
                                "has an unwind rule that could not be followed"},
        [WALK_END_SIGNAL_FRAME] = {"signal_frame", "is a signal's, and has no unwind table"},
    };
    stack->end = ends[raw->flags >> STACK_END_SHIFT].name;
    stack->why_unfinished = ends[raw->flags >> STACK_END_SHIFT].words;
    stack->is_libunwinds = raw->flags & STACK_BY_LIBUNWIND;
}

static struct stack *build(struct recording *recording, const struct ledger_stack *raw)
{
    const struct ledger_file *file = recording->file;
    const struct ledger_function *function = ledger_get(file, raw->function, LEDGER_FUNCTION);
    if (!function || !ledger_text(file, function->name) || !ledger_text(file, function->api))
        return NULL;
    struct stack *stack = pool_allocate(1, sizeof *stack);
    stack->call = pool_text(ledger_text(file, function->name));
    stack->api = pool_text(ledger_text(file, function->api));
    stack->undone_by = pool_text(ledger_text(file, function->undone_by));

    frame_list frames = {0};
    size_t past_boundary = add_frames(&frames, recording, raw, stack->call);
    FOR_EACH(frame, frames)
        if (!stack->language)
            stack->language = (*frame)->language;
    for (size_t i = 0; i < raw->depth && !stack->machine; i++)
        stack->machine = machine_of_frame(recording, raw->frames[i]);
    if (text_equal(stack->language, "java"))
        stack->machine = machines_of_module(MACHINE_JAVA << MODULE_MACHINE_SHIFT);
    stack->frames = frames.items;
    stack->depth = frames.count;
    tiers_even_out(stack, &past_boundary);
    /* A pool's own blocks are recorded with one frame, whatever --depth says. */
    stack->is_cut = (raw->flags & STACK_TRUNCATED) && raw->depth > 1;
    explain_end(stack, raw);
    size_t past_runtime = runtime_calls_name(stack);
    stack->site = choose_site(stack, past_runtime, true);
    stack->site = step_out_of_crates(stack);
    stack->site = go_frames_better_site(stack);
    stack->first_own = choose_site(stack, past_runtime, false);
    makers_find(stack, recording->bypassed_api);
    for (size_t i = 0; i < raw->depth; i++)
        stack->layers += raw->frames[i] >> FRAME_SHIFT == FRAME_BOUNDARY;
    stack->complaint = explain_gap(recording, raw, stack_site(stack));
    if (stack->machine && !stack->language &&
        (!stack_site(stack)->line || stack_site(stack)->is_foreign))
        stack->complaint = stack->machine->to_get_names;
    tiers_complain(stack, recording->process);
    stack->wrapped_by = find_wrapper_user(stack);
    stack->key = key_of(stack->call, stack, 0);
    /* In a callback, the user's own frames come before the boundary. */
    const struct ledger_function *within = ledger_get(file, raw->within, LEDGER_FUNCTION);
    if (within && past_boundary <= stack->site &&
        !text_equal(ledger_text(file, within->api), stack->api))
        stack->upper_key = key_of(ledger_text(file, within->name), stack, past_boundary);
    return stack;
}

const struct stack *stack_resolve(struct recording *recording, ledger_ref ref)
{
    const struct ledger_stack *raw = ledger_get(recording->file, ref, LEDGER_STACK);
    if (!raw)
        return NULL;
    void **known = map_slot(&recording->resolved, ref, RESOLVED_STACK);
    if (!*known)
        *known = build(recording, raw);
    return *known;
}

static const struct ledger_pointers *pointers_of(struct recording *recording, ledger_ref stack)
{
    const struct ledger_file *file = recording->file;
    if (map_add(&recording->resolved, 0, RESOLVED_POINTERS)) {
        FOR_EACH(ref, file->records[LEDGER_POINTERS]) {
            const struct ledger_pointers *pointers = ledger_get(file, *ref, LEDGER_POINTERS);
            if (pointers->stack)
                *map_slot(&recording->resolved, pointers->stack, RESOLVED_POINTERS) =
                    (void *)pointers;
        }
    }
    return stack ? *map_slot(&recording->resolved, stack, RESOLVED_POINTERS) : NULL;
}

struct acting_object stacks_object(struct recording *recording, ledger_ref ref)
{
    return stacks_object_at(recording, ref, pointers_of(recording, ref));
}

struct acting_object stacks_object_at(struct recording *recording, ledger_ref ref,
                                      const struct ledger_pointers *pointers)
{
    const struct ledger_stack *raw = ledger_get(recording->file, ref, LEDGER_STACK);
    const struct stack *stack = stack_resolve(recording, ref);
    if (!stack || !pointers)
        return (struct acting_object){0};
    struct acting_object object = {0};
    enum object_answer answer = OBJECT_NONE;
    for (size_t i = 0, frame = 0; answer == OBJECT_NONE && i < POINTER_FRAMES && i < raw->depth;
         i++) {
        struct module *module = stacks_module(recording, raw->frames[i]);
        /* A method that ended in a tail call has taken its object with it. */
        if (!module || frame >= stack->depth || stack->frames[frame]->is_tail_call)
            return object;
        answer =
            objects_find(module, raw->frames[i] & FRAME_VALUE_MASK, pointers, i, &object.address);
        if (answer == OBJECT_FOUND)
            object.size = objects_size(module, raw->frames[i] & FRAME_VALUE_MASK);
        frame += symbols_resolve(module, raw->frames[i] & FRAME_VALUE_MASK).count;
    }
    if (answer != OBJECT_FOUND)
        return (struct acting_object){0};
    object.order = pointers->order;
    object.is_local =
        object.address - pointers->stack_pointer < LARGEST_STACK || object.address >> 47;
    return object;
}

struct holder stacks_global(struct recording *recording, uint64_t address)
{
    struct module *module = stacks_module(recording, address);
    return module ? symbols_global(module, address & FRAME_VALUE_MASK)
                  : (struct holder){.state = HOLDER_HELD};
}

void stacks_close(struct recording *recording)
{
    jit_close(*map_slot(&recording->resolved, 0, RESOLVED_JIT));
}
