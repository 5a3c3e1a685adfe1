#include "diagnose/factories.h"

#include "diagnose/reasons.h"

/* Counts the handles whose creating stacks have the same innermost frames, up to some caller. */
struct way_out {
    uint64_t ended_well;
    uint64_t live;
};

static struct way_out *way_out(struct factories *factories, uint64_t key)
{
    return map_value(&factories->by_way_out, key, 0, sizeof(struct way_out));
}

/* How many of the create's frames had returned by the time of the last release. */
static size_t frames_escaped(struct recording *recording, const struct call_pattern *pattern,
                             const struct stack *create)
{
    const struct stack *release = pattern->entries.count > 1
                                      ? stack_resolve(recording, pattern->entries.items[1].stack)
                                      : NULL;
    return release ? create->depth - 1 - reasons_shared_callers(create, release) : 0;
}

struct factories factories_find(struct call_patterns *patterns)
{
    struct recording *recording = patterns->recording;
    struct factories factories = {0};
    struct map_entry *pattern_of = NULL;
    FOR_EACH(pattern, patterns->all)
        if (!(*pattern)->references && (*pattern)->entries.count)
            *map_slot(&pattern_of, (*pattern)->entries.items[0].stack, 0) = *pattern;
    for (size_t s = 0; pattern_of && s < recording->tallies.count; s++) {
        const struct tally *site = recording->tallies.items[s];
        const struct call_pattern *pattern =
            site->live ? NULL : *map_slot(&pattern_of, site->gauge->stack, 0);
        const struct stack *stack =
            pattern || site->live ? stack_resolve(recording, site->gauge->stack) : NULL;
        size_t length = !stack    ? 0
                        : pattern ? frames_escaped(recording, pattern, stack)
                                  : stack->depth;
        uint64_t key = stack ? hash_text(0, stack->call) : 0;
        for (size_t i = 0; i < length; i++) {
            struct way_out *way =
                way_out(&factories, key = hash_number(key, stack->frames[i]->place));
            way->ended_well += pattern ? site->ended : 0;
            way->live += site->live;
        }
    }
    return factories;
}

const struct stack *factories_move_site(struct factories *factories, const struct stack *stack,
                                        uint64_t *ended_well)
{
    size_t lead = 0;
    *ended_well = 0;
    for (uint64_t key = hash_text(0, stack->call); factories->by_way_out && lead + 1 < stack->depth;
         lead++) {
        const struct way_out *way =
            way_out(factories, key = hash_number(key, stack->frames[lead]->place));
        if (way->ended_well <= way->live)
            break;
        *ended_well = way->ended_well;
    }
    while (lead < stack->depth && stack->frames[lead]->is_foreign)
        lead++;
    if (lead <= stack->site || lead == stack->depth || stack->wrapped_by)
        return stack;
    struct stack *led = map_value(&factories->leads, (uintptr_t)stack, 0, sizeof *led);
    *led = *stack;
    led->site = lead;
    return led;
}
