#include "stacks.h"

#include "option_table.h"
#include "symbols.h"
#include "text.h"

#include <string.h>

typedef LIST(const struct frame *) frame_list;

static struct module *module_of(const struct recording *recording, uint64_t frame)
{
    uint64_t number = frame >> FRAME_SHIFT;
    return number < recording->module_count ? recording->modules[number] : NULL;
}

static void add_native(frame_list *frames, struct recording *recording, uint64_t raw)
{
    struct module *module = module_of(recording, raw);
    if (module) {
        struct frames resolved = symbols_resolve(module, raw & FRAME_VALUE_MASK);
        for (size_t i = 0; i < resolved.count; i++)
            APPEND(*frames, &resolved.items[i]);
        return;
    }
    struct frame *frame = pool_allocate(1, sizeof *frame);
    frame->offset = (raw & FRAME_VALUE_MASK) - 1;
    symbols_finish_frame(frame, false);
    APPEND(*frames, frame);
}

static size_t choose_site(const struct stack *stack, size_t first)
{
    for (size_t i = first; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        /* A static loader or a forwarding layer has a function of the same name. */
        if (!frame->is_foreign && !text_equal(frame->function, stack->call))
            return i;
    }
    return first < stack->depth ? first : 0;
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

static const struct frame *find_holder(const struct stack *stack)
{
    if (!copies_a_wrapper(stack_site(stack)->function))
        return NULL;
    for (size_t i = stack->site + 1; i < stack->depth; i++)
        if (!stack->frames[i]->is_foreign)
            return stack->frames[i];
    return NULL;
}

static const char *function_api(const struct ledger_file *file, ledger_ref ref)
{
    const struct ledger_function *function = ledger_get(file, ref, LEDGER_FUNCTION);
    return function ? ledger_text(file, function->api) : NULL;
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
    size_t past_boundary = 0;
    const char *within_api = function_api(file, raw->within);
    if (within_api && !text_equal(within_api, stack->api))
        stack->within_api = pool_text(within_api);
    for (size_t i = 0; i < raw->depth && i < 2 * MAX_STACK_DEPTH; i++) {
        if (raw->frames[i] >> FRAME_SHIFT != FRAME_BOUNDARY)
            add_native(&frames, recording, raw->frames[i]);
        else if (stack->within_api && !past_boundary)
            past_boundary = frames.count;
    }
    if (!frames.count)
        add_native(&frames, recording, 1);
    stack->frames = frames.items;
    stack->depth = frames.count;
    stack->site = choose_site(stack, past_boundary);
    stack->holder = find_holder(stack);
    stack->key = hash_text(0, stack->call);
    FOR_EACH(frame, frames)
        stack->key = hash_number(stack->key, (*frame)->place);
    return stack;
}

const struct stack *stack_resolve(struct recording *recording, ledger_ref ref)
{
    const struct ledger_stack *raw = ledger_get(recording->file, ref, LEDGER_STACK);
    if (!raw)
        return NULL;
    void **known = map_slot(&recording->stacks, ref, 0);
    if (!*known)
        *known = build(recording, raw);
    return *known;
}

void stack_explain_gaps(struct recording *recording, ledger_ref ref)
{
    const struct stack *stack = stack_resolve(recording, ref);
    const struct ledger_stack *raw = ledger_get(recording->file, ref, LEDGER_STACK);
    for (size_t i = 0; stack && !stack_site(stack)->line && i < raw->depth; i++) {
        struct module *module = module_of(recording, raw->frames[i]);
        if (!module || (raw->frames[i] & FRAME_VALUE_MASK) != stack_site(stack)->offset + 1)
            continue;
        const char *complaint = symbols_complaint(module);
        if (complaint)
            report_note(recording->report, complaint);
        return;
    }
}
