#include "quarantine.h"

#include "handle_index.h"
#include "settings.h"

#include <string.h>

enum {
    SAVED_WORDS = 4,
    /* Threads add before they take out, so the ring can be briefly over its limit. */
    SLACK = 4096,
};

struct held_release {
    const struct binding *binding;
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

static size_t capacity(void)
{
    return settings.quarantine + SLACK;
}

SELDOM void quarantine_offer(struct call *call, struct ledger_handle *handle)
{
    uint8_t type_flags = api_types[handle->head.tag].flags;
    call->ends_handle = true;
    if (!call->function->deferrable || call->late ||
        (handle->flags & (HANDLE_ADOPTED | HANDLE_QUARANTINED)) ||
        (type_flags & (TYPE_IS_ENDS_CHILDREN | TYPE_IS_RUNTIME)))
        return;
    lock_take(&quarantine.lock);
    if (!quarantine.ring)
        quarantine.ring = memory_map(capacity() * sizeof *quarantine.ring);
    if (quarantine.ring && quarantine.added - quarantine.taken < capacity()) {
        struct held_release *held = &quarantine.ring[quarantine.added++ % capacity()];
        *held =
            (struct held_release){call->binding, handle, LOAD(call->binding->provider->loads), {0}};
        memcpy(held->words, call->words, sizeof held->words);
        handle_set(handle, HANDLE_QUARANTINED);
        call->withheld = true;
    }
    lock_drop(&quarantine.lock);
}

static void release_all_but(uint64_t kept)
{
    for (;;) {
        struct held_release held = {0};
        lock_take(&quarantine.lock);
        if (quarantine.added - quarantine.taken > kept)
            held = quarantine.ring[quarantine.taken++ % capacity()];
        lock_drop(&quarantine.lock);
        if (!held.binding)
            return;

        lock_take(&held.handle->lock);
        handle_clear(held.handle, HANDLE_QUARANTINED);
        lock_drop(&held.handle->lock);
        uintptr_t words[FIRST_STACK_WORD] = {0};
        memcpy(words, held.words, sizeof held.words);
        /* A driver that has been loaded again has other objects at these addresses. */
        if (!binding_is_unloaded(held.binding) &&
            LOAD(held.binding->provider->loads) == held.provider_loads)
            call_forward(held.binding, words);
    }
}

SELDOM void quarantine_make_way(const struct call *call)
{
    if (call->withheld)
        release_all_but(settings.quarantine);
    else if (call->ends_others ||
             (call->ends_handle && (call->function->deferrable || call->function->quirk)))
        release_all_but(0);
}

SELDOM void quarantine_flush(void)
{
    if (settings.quarantine)
        release_all_but(0);
}
