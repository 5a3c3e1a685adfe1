#include "calls/quarantine.h"

#include "base/settings.h"
#include "handles/handle.h"

#include <string.h>

enum {
    SAVED_WORDS = 4
};

struct held_release {
    const struct target *target;
    struct ledger_handle *handle;
    uint32_t provider_loads;
    uintptr_t words[SAVED_WORDS];
};

static PER_PROCESS struct {
    uint8_t lock;
    struct held_release *ring;
    uint64_t added;
    uint64_t taken;
} quarantine;

static void let_out(const struct held_release *held)
{
    uintptr_t words[FIRST_STACK_WORD] = {0};
    memcpy(words, held->words, sizeof held->words);
    handle_leave_quarantine(held->handle);
    /* A driver that has been loaded again has other objects at these addresses. */
    if (!target_is_unloaded(held->target) &&
        LOAD(held->target->provider->loads) == held->provider_loads)
        forward(held->target, words);
}

static void hold(const struct call *call)
{
    struct held_release held = {call->target,
                                call->operation.withheld,
                                LOAD(call->target->provider->loads),
                                {0}},
                        oldest = {0};
    memcpy(held.words, call->words, sizeof held.words);
    lock_take(&quarantine.lock);
    if (!quarantine.ring)
        quarantine.ring = memory_map(settings.quarantine * sizeof *quarantine.ring);
    if (quarantine.added - quarantine.taken == settings.quarantine)
        oldest = quarantine.ring[quarantine.taken++ % settings.quarantine];
    *(quarantine.ring ? &quarantine.ring[quarantine.added++ % settings.quarantine] : &oldest) =
        held;
    lock_drop(&quarantine.lock);
    if (oldest.target)
        let_out(&oldest);
}

NOINLINE void quarantine_flush(void)
{
    while (settings.quarantine) {
        struct held_release oldest = {0};
        lock_take(&quarantine.lock);
        if (quarantine.added > quarantine.taken)
            oldest = quarantine.ring[quarantine.taken++ % settings.quarantine];
        lock_drop(&quarantine.lock);
        if (!oldest.target)
            return;
        let_out(&oldest);
    }
}

NOINLINE bool quarantine_admit(const struct call *call)
{
    const struct operation *operation = &call->operation;
    if (operation->withheld)
        hold(call);
    else if (call->ends_others ||
             (operation->ends_handle && (call->function->deferrable || call->function->quirk)))
        quarantine_flush();
    return !operation->withheld && !operation->repeats_withheld;
}
