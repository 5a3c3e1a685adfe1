#include "model/copy.h"

#include <string.h>

enum copied_kind {
    COPIED_TEXT,
    COPIED_FRAME,
    COPIED_STACK,
};

static void *duplicate(const void *items, size_t count, size_t size)
{
    return count ? memcpy(pool_allocate(count, size), items, count * size) : NULL;
}

/* APPEND takes a list's capacity to be its count rounded up to a power of two. */
static void *duplicate_items(const void *items, size_t count, size_t size)
{
    size_t capacity = 1;
    while (capacity < count)
        capacity *= 2;
    return count ? memcpy(pool_allocate(capacity, size), items, count * size) : NULL;
}

#define DUPLICATE_ITEMS(list) \
    ((list).items = duplicate_items((list).items, (list).count, sizeof(__typeof__(*(list).items))))

static uint64_t hash_all(const uint64_t *numbers, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_number(hash, numbers[i]);
    return hash;
}

const char *copy_shared_text(struct copies *copies, const char *text)
{
    if (!text)
        return NULL;
    void **known = map_slot(&copies->by_content, hash_text(0, text), COPIED_TEXT);
    if (!*known)
        *known = pool_text(text);
    return *known;
}

static const struct frame *copy_frame(struct copies *copies, const struct frame *original)
{
    if (!original)
        return NULL;
    struct frame frame = *original;
    frame.function = copy_shared_text(copies, frame.function);
    frame.legacy_name = copy_shared_text(copies, frame.legacy_name);
    frame.file = copy_shared_text(copies, frame.file);
    frame.module = copy_shared_text(copies, frame.module);
    frame.language = copy_shared_text(copies, frame.language);
    /* The other fields follow from these. */
    const uint64_t content[] = {(uintptr_t)frame.function,
                                (uintptr_t)frame.file,
                                (uintptr_t)frame.module,
                                (uintptr_t)frame.language,
                                frame.offset,
                                frame.line,
                                frame.inlined,
                                frame.is_tail_call,
                                frame.is_ambiguous,
                                frame.is_runtime,
                                frame.is_program,
                                frame.built_unix_ns};
    void **known =
        map_slot(&copies->by_content, hash_all(content, COUNT_OF(content)), COPIED_FRAME);
    if (!*known)
        *known = duplicate(&frame, 1, sizeof frame);
    return *known;
}

/*
 * Copies are shared by their whole content, not by the stack's key. Stacks with one key may differ
 * in their offsets and tail calls, and the report would then show whichever had been copied first.
 */
static const struct stack *copy_stack(struct copies *copies, const struct stack *original)
{
    struct stack stack = *original;
    stack.call = copy_shared_text(copies, stack.call);
    stack.api = copy_shared_text(copies, stack.api);
    stack.undone_by = copy_shared_text(copies, stack.undone_by);
    stack.language = copy_shared_text(copies, stack.language);
    stack.complaint = copy_shared_text(copies, stack.complaint);
    stack.wrapped_by = copy_frame(copies, stack.wrapped_by);
    stack.maker = copy_frame(copies, stack.maker);
    /* The other fields follow from these and the frames. */
    const uint64_t content[] = {stack.key,
                                stack.upper_key,
                                stack.layers,
                                stack.site,
                                stack.is_runtimes_own_call,
                                (uintptr_t)stack.complaint};
    uint64_t hash = hash_all(content, COUNT_OF(content));
    for (size_t i = 0; i < stack.depth; i++)
        hash = hash_number(hash, (uintptr_t)copy_frame(copies, original->frames[i]));
    void **known = map_slot(&copies->by_content, hash, COPIED_STACK);
    if (*known)
        return *known;
    stack.frames = pool_allocate(stack.depth, sizeof(const struct frame *));
    for (size_t i = 0; i < stack.depth; i++)
        stack.frames[i] = copy_frame(copies, original->frames[i]);
    return *known = duplicate(&stack, 1, sizeof stack);
}

static void copy_lists(struct copies *copies, struct finding *finding)
{
    DUPLICATE_ITEMS(finding->blame.all_acquires);
    FOR_EACH(acquire, finding->blame.all_acquires)
        *acquire = copy_stack(copies, *acquire);
    DUPLICATE_ITEMS(finding->pins);
    FOR_EACH(pin, finding->pins)
        pin->type = copy_shared_text(copies, pin->type);
    DUPLICATE_ITEMS(finding->related);
    FOR_EACH(related, finding->related)
        related->stack = copy_stack(copies, related->stack);
    DUPLICATE_ITEMS(finding->names);
    FOR_EACH(name, finding->names)
        *name = copy_shared_text(copies, *name);
    DUPLICATE_ITEMS(finding->paths.list);
    FOR_EACH(path, finding->paths.list) {
        path->text = copy_shared_text(copies, path->text);
        path->ring_links = copy_shared_text(copies, path->ring_links);
        path->owner = copy_shared_text(copies, path->owner);
    }
    DUPLICATE_ITEMS(finding->history);
    FOR_EACH(step, finding->history)
        step->stack = step->stack ? copy_stack(copies, step->stack) : NULL;
}

struct finding copy_finding(struct copies *copies, const struct finding *original)
{
    struct finding finding = *original;
    finding.type.name = copy_shared_text(copies, finding.type.name);
    finding.type.api = copy_shared_text(copies, finding.type.api);
    finding.type.released_by = copy_shared_text(copies, finding.type.released_by);
    finding.stack = copy_stack(copies, finding.stack);
    finding.via = copy_frame(copies, finding.via);
    finding.holder.by = copy_shared_text(copies, finding.holder.by);
    finding.holder.module = copy_shared_text(copies, finding.holder.module);
    finding.blame.faulty_library = copy_shared_text(copies, finding.blame.faulty_library);
    finding.blame.why = copy_shared_text(copies, finding.blame.why);
    finding.fingerprint = copy_shared_text(copies, finding.fingerprint);
    finding.gate.suppressed_by = copy_shared_text(copies, finding.gate.suppressed_by);
    copy_lists(copies, &finding);
    finding.shares = (share_list){0};
    finding.usage.timeline = (timeline){0};
    finding.shortage.moment = NULL;
    finding.injected.items = NULL;
    finding.injected.count = 0;
    return finding;
}
