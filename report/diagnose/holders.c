#include "diagnose/holders.h"

#include "symbols/stacks.h"

static struct holder name_holder(struct recording *recording, const struct ledger_gauge *gauge)
{
    struct holder holder = {.state = HOLDER_HELD};
    const struct tally *upper = gauge->holder_kind == HOLDER_HANDLE
                                    ? recording_tally(recording, (ledger_ref)gauge->holder)
                                    : NULL;
    if (gauge->holder_kind == HOLDER_GLOBAL)
        holder = stacks_global(recording, gauge->holder);
    else if (gauge->holder_kind == HOLDER_THREAD)
        holder.by =
            gauge->holder ? pool_format("thread %u", (uint32_t)gauge->holder) : "the main thread";
    else if (upper)
        holder.by = pool_format("a %s", upper->type->name);
    return holder;
}

struct holder holders_of(struct recording *recording, const struct tally *site, uint16_t flags)
{
    uint16_t found = flags & HANDLE_UNSEARCHABLE;
    /* Where most of a stack's handles are lost, what was found of the others is stale copies. */
    if (found == HANDLE_LOST || (found == HANDLE_HELD && 2 * site->lost > site->live))
        return (struct holder){.state = HOLDER_LOST};
    return found == HANDLE_HELD ? name_holder(recording, site->gauge) : (struct holder){0};
}

struct holder holders_of_site(struct recording *recording, const struct tally *site)
{
    const struct ledger_gauge *gauge = site->gauge;
    return gauge->found_lost   ? (struct holder){.state = HOLDER_LOST}
           : gauge->found_held ? name_holder(recording, gauge)
                               : (struct holder){0};
}

bool holders_keep(const struct recording *recording, const struct stack *stack,
                  struct holder holder, uint16_t flags)
{
    /* A handle that is a small number cannot be shown to be lost. */
    bool may_be_held =
        holder.state == HOLDER_HELD || (flags & HANDLE_UNSEARCHABLE) == HANDLE_UNSEARCHABLE;
    return recording->process->ledger_version > 1 && !stack->is_users &&
           (may_be_held || stack->is_set_up);
}

void holders_merge(struct holder *into, struct holder other)
{
    if (other.state > into->state)
        *into = other;
}
