#include "stacks/unwinder_choice.h"

#include "base/settings.h"
#include "ledger/notes.h"
#include "stacks/libunwind/copy.h"
#include "stacks/libunwind/walk.h"

/* valgrind would take the change of stacks, and each test of an address, for a mistake. */
static bool can_use_libunwind(void)
{
    return !unwinder_is_under_valgrind() && !libunwind_is_absent();
}

static void note_if_absent(void)
{
    static PER_PROCESS uint8_t has_noted;
    if (libunwind_is_absent() && !LOAD(has_noted) && record_try_lock(&has_noted))
        notes_add(NOTE_NO_LIBUNWIND, "libunwind");
}

struct replacement {
    struct unwound_stack *stack;
    bool is_made;
};

static void replace(const struct unwound_stack *theirs, void *data)
{
    struct replacement *replacement = data;
    struct unwound_stack *stack = replacement->stack;
    if (theirs->depth < stack->depth && !settings.always_libunwind)
        return;
    for (size_t i = 0; i < theirs->depth; i++)
        stack->frames[i] = theirs->frames[i];
    stack->depth = theirs->depth;
    stack->end = theirs->end;
    replacement->is_made = true;
}

NOINLINE bool unwinder_choice_run(struct unwinder *unwinder, const uintptr_t *words)
{
    struct unwound_stack *stack = &unwinder->stack;
    /*
     * Always run our own unwinder. It also learns where the thread's stack lies, and its result is
     * used if libunwind is not available.
     */
    unwinder_run(unwinder, words, settings.depth + 1);
    if (LIKELY(!settings.always_libunwind && stack->end != WALK_END_HARD_RULE &&
               stack->end != WALK_END_SIGNAL_FRAME))
        return false;
    struct replacement replacement = {stack, false};
    if (can_use_libunwind()) {
        /* The words that our own unwinder has read no longer decide the stack. */
        stack->can_be_remembered = false;
        libunwind_walk(words, settings.depth + 1, replace, &replacement);
    }
    note_if_absent();
    return replacement.is_made;
}

struct comparison {
    const struct unwound_stack *own;
    bool differs;
};

static void compare(const struct unwound_stack *theirs, void *data)
{
    struct comparison *comparison = data;
    const struct unwound_stack *own = comparison->own;
    for (size_t i = 0; i < own->depth && i < theirs->depth; i++)
        comparison->differs |= own->frames[i].address != theirs->frames[i].address;
    /*
     * Either unwinder may stop early, so a shorter stack is wrong only if ours claims to be whole.
     */
    comparison->differs |= own->end == WALK_END_OUTERMOST && theirs->depth > own->depth;
}

NOINLINE bool unwinder_choice_disagrees(const struct unwound_stack *own, const uintptr_t *words)
{
    struct comparison comparison = {own, false};
    /* A walk that ran off the end of a fiber's stack read words that other threads may change. */
    bool is_steady = own->end == WALK_END_OUTERMOST || own->end == WALK_END_DEPTH ||
                     unwinder_is_own_stack(words, words);
    if (is_steady && can_use_libunwind())
        libunwind_walk(words, settings.depth + 1, compare, &comparison);
    note_if_absent();
    return comparison.differs;
}
