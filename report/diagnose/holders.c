#include "diagnose/holders.h"

#include "symbols/stacks.h"

struct holder holders_named(struct recording *recording, enum ledger_holder_kind kind,
                            uint64_t value)
{
    struct holder holder = {.state = HOLDER_HELD};
    const struct tally *upper =
        kind == HOLDER_HANDLE ? recording_tally(recording, (ledger_ref)value) : NULL;
    if (kind == HOLDER_GLOBAL)
        holder = stacks_global(recording, value);
    else if (kind == HOLDER_THREAD)
        holder.by = value ? pool_format("thread %u", (uint32_t)value) : "the main thread";
    else if (upper)
        holder.by = pool_format("a %s", upper->type->name);
    return holder;
}

static struct holder name_holder(struct recording *recording, const struct ledger_gauge *gauge)
{
    return holders_named(recording, gauge->holder_kind, gauge->holder);
}

/*
 * Whether the search's result means nothing because a virtual machine is involved. The search does
 * not read a collected heap, so it cannot show that such a handle is lost. Nor does a hit prove
 * that it is held: the machine's own memory has stale copies, and so has the stack beneath a
 * binding.
 */
static bool is_beyond_search(struct recording *recording, const struct tally *site, bool is_held)
{
    const struct stack *stack = stack_resolve(recording, site->gauge->stack);
    if (!stack || !stack->machine)
        return false;
    if (!is_held || 2 * site->lost > site->live)
        return true;
    if (site->gauge->holder_kind == HOLDER_THREAD)
        return stack->is_users || stack->is_through_binding;
    return site->gauge->holder_kind == HOLDER_GLOBAL &&
           stacks_machine(recording, site->gauge->holder >> FRAME_SHIFT);
}

struct holder holders_of(struct recording *recording, const struct tally *site, uint16_t flags)
{
    uint16_t found = flags & HANDLE_UNSEARCHABLE;
    if (is_beyond_search(recording, site, found == HANDLE_HELD))
        return (struct holder){0};
    /* If most of a stack's handles are lost, the hits on the others are taken for stale copies. */
    if (found == HANDLE_LOST || (found == HANDLE_HELD && 2 * site->lost > site->live))
        return (struct holder){.state = HOLDER_LOST};
    return found == HANDLE_HELD ? name_holder(recording, site->gauge) : (struct holder){0};
}

struct holder holders_of_site(struct recording *recording, const struct tally *site)
{
    const struct ledger_gauge *gauge = site->gauge;
    if (is_beyond_search(recording, site, !gauge->found_lost))
        return (struct holder){0};
    return gauge->found_lost   ? (struct holder){.state = HOLDER_LOST}
           : gauge->found_held ? name_holder(recording, gauge)
                               : (struct holder){0};
}

bool holders_is_kept_by_library(const struct recording *recording, const struct stack *stack,
                                struct holder holder, uint16_t flags)
{
    /* A handle that is a small number cannot be shown to be lost. */
    bool may_be_held =
        holder.state == HOLDER_HELD || (flags & HANDLE_UNSEARCHABLE) == HANDLE_UNSEARCHABLE;
    return recording->process->ledger_version > 1 && !stack->is_users &&
           (may_be_held || stack->is_runtimes_own_call);
}

void holders_merge(struct holder *into, struct holder other)
{
    if (other.state > into->state)
        *into = other;
}
