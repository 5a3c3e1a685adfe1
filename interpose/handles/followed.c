#include "handles/followed.h"

#include "base/settings.h"
#include "base/words.h"
#include "stacks/identity.h"
#include "stacks/pointers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SITES = 1 << 14,
    MOST_NUMBERED = 1 << 20,
    MOST_RECORDS_WITH_CALLS = 1 << 15,
    /* A program most often moves a reference soon after it has taken it. */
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
    const struct ledger_handle *handles[MOST_FOLLOWED]; /* NULL for a handle that has ended */
    uint64_t births[MOST_FOLLOWED];
} followed;

THREAD_LOCAL ledger_ref followed_pointers, followed_call;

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
static ledger_ref allocate_record(size_t extra_size)
{
    size_t size = sizeof(struct ledger_followed) + extra_size;
    return ledger_try_reserve(size) ? ledger_allocate(NULL, size) : 0;
}

static struct ledger_followed *begin_record(const struct ledger_handle *handle, uint64_t birth,
                                            size_t extra_size)
{
    ledger_ref ref = allocate_record(extra_size);
    if (!ref)
        return NULL;
    struct ledger_followed *record = ledger_at(ref);
    record->order = ADD(followed.order, 1);
    record->birth = birth;
    record->address = handle->address;
    if (extra_size)
        record->words[0] = (uint64_t)gettid();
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
    bool is_second_run = birth && followed_birth(handle);
    struct ledger_followed *record =
        birth ? begin_record(handle, birth, is_second_run ? 2 * sizeof(uint64_t) : 0) : NULL;
    if (!record)
        return;
    record->stack = operation->stack->self;
    if (is_second_run && role != ROLE_CREATE) {
        record->pointers = followed_pointers;
        record->words[1] = followed_call;
    }
    ledger_publish(&record->head, LEDGER_FOLLOWED, role);
    STORE(followed.searches_due, SEARCHES_AFTER_OPERATION);
}

COLD void followed_add_slots(const struct ledger_handle *handle, const struct ledger_slot *slots,
                             size_t count)
{
    struct ledger_followed *record =
        count <= MOST_FOLLOWED_SLOTS
            ? begin_record(handle, followed_birth(handle), sizeof(uint64_t) + count * sizeof *slots)
            : NULL;
    if (!record)
        return;
    if (count)
        memcpy(&record->words[1], slots, count * sizeof *slots);
    ledger_publish(&record->head, LEDGER_FOLLOWED, FOLLOWED_SLOTS);
}

COLD ledger_ref followed_add_call(const uintptr_t *words, const struct unwound_stack *unwound)
{
    ledger_ref ref = LOAD(followed.order) < MOST_RECORDS_WITH_CALLS
                         ? allocate_record(sizeof(struct ledger_call))
                         : 0;
    if (!ref)
        return 0;
    struct ledger_followed *record = ledger_at(ref);
    pointers_copy_call((struct ledger_call *)record->words, words, unwound);
    ledger_publish(&record->head, LEDGER_FOLLOWED, FOLLOWED_CALL);
    return ref;
}

/* An address of 0 matches any followed handle. */
static bool has_live_handle(uintptr_t address)
{
    for (uint32_t i = 0; i < LOAD(followed.count); i++) {
        const struct ledger_handle *handle = LOAD(followed.handles[i]);
        if (handle && LOAD(handle->count) && (!address || address == LOAD(handle->address)))
            return true;
    }
    return false;
}

COLD bool followed_is_any_live(void)
{
    return has_live_handle(0);
}

COLD bool followed_is_first_argument(const uintptr_t *words)
{
    return words_argument(words, 0) && has_live_handle(words_argument(words, 0));
}

COLD bool followed_take_due_search(void)
{
    return followed_is_any_live() && LOAD(followed.searches_due) > 0 &&
           SUBTRACT(followed.searches_due, 1) >= 0;
}
