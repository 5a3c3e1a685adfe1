#include "handles/followed.h"

#include "base/settings.h"
#include "base/words.h"
#include "stacks/identity.h"

#include <stdlib.h>
#include <string.h>

enum {
    SITES = 1 << 14,
    MOST_NUMBERED = 1 << 20,
    MOST_SLOTS = 256,
    /* A reference is most often moved soon after it was taken. */
    SEARCHES_AFTER_OPERATION = 4,
};

struct site {
    uint64_t identity;
    uint64_t made;
};

static PER_PROCESS struct {
    uint8_t lock;
    uint32_t order;
    uint32_t count;
    int32_t searches_due;
    struct site *sites;
    const struct ledger_handle *handles[MOST_FOLLOWED]; /* NULL for one that has ended */
    uint64_t births[MOST_FOLLOWED];
} followed;

THREAD_LOCAL ledger_ref followed_pointers;

/* Returns 0 when there is no room for another site. */
static uint64_t next_birth(uint64_t identity)
{
    if (!followed.sites && !(followed.sites = memory_map(SITES * sizeof *followed.sites)))
        return 0;
    for (size_t i = 0; i < SITES; i++) {
        struct site *site = &followed.sites[(identity + i) % SITES];
        if (!site->made || site->identity == identity) {
            site->identity = identity;
            return mix(identity + ++site->made);
        }
    }
    return 0;
}

static bool is_listed(uint64_t birth)
{
    char *next = (char *)settings.follow;
    do {
        if (strtoull(next, &next, 16) == birth)
            return true;
    } while (*next++ == ',');
    return false;
}

static uint32_t place_of(const struct ledger_handle *handle)
{
    uint32_t count = LOAD(followed.count);
    for (uint32_t i = 0; i < count; i++)
        if (LOAD(followed.handles[i]) == handle)
            return i;
    return MOST_FOLLOWED;
}

uint64_t followed_birth(const struct ledger_handle *handle)
{
    uint32_t place = place_of(handle);
    return place < MOST_FOLLOWED ? followed.births[place] : 0;
}

/* The verdict must not depend on these records, so they never fill the ledger. */
static struct ledger_followed *begin_record(const struct ledger_handle *handle, uint64_t birth,
                                            size_t slot_count)
{
    size_t size = sizeof(struct ledger_followed) + slot_count * sizeof(uint64_t);
    ledger_ref ref = ledger_can_spare(size) ? ledger_allocate(NULL, size) : 0;
    if (!ref)
        return NULL;
    struct ledger_followed *record = ledger_at(ref);
    record->order = ADD(followed.order, 1);
    record->birth = birth;
    record->address = handle->address;
    return record;
}

/* Returns the new handle's birth if it is to be recorded, or else 0. */
static uint64_t admit(const struct ledger_stack *stack, const struct ledger_handle *handle)
{
    bool numbers_all = strcmp(settings.follow, FOLLOW_NUMBER_ALL) == 0;
    if (numbers_all && LOAD(followed.order) >= MOST_NUMBERED)
        return 0;
    uint64_t identity = stack_identity(stack);
    lock_take(&followed.lock);
    uint64_t birth = next_birth(identity);
    uint32_t former = place_of(handle);
    if (former < MOST_FOLLOWED)
        STORE(followed.handles[former], NULL);
    bool follows = !numbers_all && birth && followed.count < MOST_FOLLOWED && is_listed(birth);
    if (follows) {
        followed.births[followed.count] = birth;
        STORE(followed.handles[followed.count], handle);
        ADD(followed.count, 1);
    }
    lock_drop(&followed.lock);
    return numbers_all || follows ? birth : 0;
}

COLD void followed_add_operation(const struct operation *operation,
                                 const struct ledger_handle *handle, enum ledger_role role)
{
    uint64_t birth = role == ROLE_CREATE ? admit(operation->stack, handle) : followed_birth(handle);
    struct ledger_followed *record = birth ? begin_record(handle, birth, 0) : NULL;
    if (!record)
        return;
    record->stack = operation->stack->self;
    record->pointers = role == ROLE_CREATE ? 0 : followed_pointers;
    ledger_publish(&record->head, LEDGER_FOLLOWED, role);
    STORE(followed.searches_due, SEARCHES_AFTER_OPERATION);
}

COLD void followed_add_slots(const struct ledger_handle *handle, const uint64_t *slots,
                             size_t count)
{
    struct ledger_followed *record =
        count <= MOST_SLOTS ? begin_record(handle, followed_birth(handle), count) : NULL;
    if (!record)
        return;
    for (size_t i = 0; i < count; i++)
        record->slots[i] = slots[i];
    ledger_publish(&record->head, LEDGER_FOLLOWED, FOLLOWED_SLOTS);
}

COLD bool followed_wants_search(const uintptr_t *words)
{
    bool is_any_live = false;
    for (uint32_t i = 0; i < LOAD(followed.count); i++) {
        const struct ledger_handle *handle = LOAD(followed.handles[i]);
        if (!handle || !LOAD(handle->count))
            continue;
        is_any_live = true;
        if (words_argument(words, 0) == LOAD(handle->address))
            return true;
    }
    return is_any_live && LOAD(followed.searches_due) > 0 &&
           SUBTRACT(followed.searches_due, 1) >= 0;
}
