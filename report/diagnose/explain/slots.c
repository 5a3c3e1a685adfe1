#include "diagnose/explain/slots.h"

/* An object, or a single slot, that is thought to have a reference. */
struct owner {
    uint64_t address;
    uint64_t size;
    acquire_set sources; /* its reference came from one of these acquires */
    bool is_on_stack;
    bool has_acquired; /* it made the acquire itself, and did not get it by a move */
    /* A search found the value in it; until then the value may be in a register. */
    bool has_been_seen;
    bool may_be_stale; /* its reference may have been moved out, with the value left behind */
    bool has_released; /* if it still has the value after that, it is not a new owner */
};

struct walk {
    slot_events events;
    LIST(struct owner) owners;
    LIST(acquire_set) releases; /* for each release, the acquires that it may have given back */
    acquire_set all;
    acquire_set latest;   /* taken since the last search */
    acquire_set unplaced; /* not seen to arrive in a slot */
    acquire_set dropped;  /* left a slot, and was not seen to arrive in another */
    unsigned acquire_count;
};

static bool lies_in(const struct ledger_slot *slot, uint64_t address, uint64_t size)
{
    return slot_address(slot) - address < size;
}

static bool has_object(const struct slot_event *event)
{
    return event->object.address && event->object.size;
}

static bool holds_value(const struct owner *owner, const struct slot_event *search)
{
    for (size_t i = 0; i < search->slot_count; i++)
        if (lies_in(&search->slots[i], owner->address, owner->size))
            return true;
    return false;
}

static bool overlaps(const struct owner *owner, const struct acting_object *object)
{
    return owner->address < object->address + object->size &&
           object->address < owner->address + owner->size;
}

/*
 * Whether the next object to make a call from this slot releases. A stack is full of stale copies,
 * so only that shows that a slot there is an owner.
 */
static bool is_released_from(const struct walk *walk, const struct slot_event *now,
                             const struct ledger_slot *slot)
{
    for (; now < walk->events.items + walk->events.count; now++)
        if (now->role != FOLLOWED_SLOTS && lies_in(slot, now->object.address, now->object.size))
            return now->role == ROLE_RELEASE;
    return false;
}

static bool is_owned(const struct walk *walk, const struct ledger_slot *slot)
{
    FOR_EACH(owner, walk->owners)
        if (lies_in(slot, owner->address, owner->size))
            return true;
    return false;
}

/*
 * Removes the owners that have lost the value, or at whose place on the stack a new object is about
 * to retain. Returns the acquires whose references they may have had.
 */
static acquire_set remove_vacated(struct walk *walk, const struct slot_event *search,
                                  const struct slot_event *retain)
{
    acquire_set vacated = 0;
    size_t kept = 0;
    FOR_EACH(owner, walk->owners) {
        bool holds = holds_value(owner, search);
        bool is_reused =
            retain && has_object(retain) && overlaps(owner, &retain->object) && owner->is_on_stack;
        if (is_reused || (!holds && (owner->has_been_seen || !owner->is_on_stack))) {
            vacated |= owner->sources;
            continue;
        }
        owner->has_been_seen |= holds;
        walk->owners.items[kept++] = *owner;
    }
    walk->owners.count = kept;
    return vacated;
}

static acquire_set on_stacks(const struct walk *walk)
{
    acquire_set sources = 0;
    FOR_EACH(owner, walk->owners)
        sources |= owner->is_on_stack ? owner->sources : 0;
    return sources;
}

static void see_slots(struct walk *walk, const struct slot_event *search)
{
    const struct slot_event *next = search + 1;
    const struct slot_event *retain =
        next < walk->events.items + walk->events.count && next->role == ROLE_RETAIN ? next : NULL;
    acquire_set vacated = remove_vacated(walk, search, retain);
    acquire_set sources = vacated | walk->unplaced | on_stacks(walk);
    /* Code often stores the value first, and retains it afterwards. */
    if (retain && !has_object(retain))
        sources |= (acquire_set)1 << walk->acquire_count;
    size_t old_count = walk->owners.count;
    for (size_t i = 0; i < search->slot_count; i++) {
        const struct ledger_slot *slot = &search->slots[i];
        bool is_on_stack = slot->address & SLOT_IS_ON_STACK;
        if (!is_owned(walk, slot) && (!is_on_stack || is_released_from(walk, search, slot)) &&
            !(retain && lies_in(slot, retain->object.address, retain->object.size)))
            APPEND(walk->owners, (struct owner){slot_address(slot), sizeof(uint64_t), sources,
                                                is_on_stack, .has_been_seen = true});
    }
    size_t arrivals = walk->owners.count - old_count;
    for (size_t i = 0; arrivals && i < old_count; i++) {
        struct owner *owner = &walk->owners.items[i];
        owner->may_be_stale |= owner->is_on_stack && (owner->sources & walk->latest);
    }
    if (!arrivals) {
        walk->dropped |= vacated;
        walk->unplaced |= vacated;
    }
    walk->latest = 0;
}

static void see_acquire(struct walk *walk, const struct slot_event *event)
{
    acquire_set acquire = (acquire_set)1 << walk->acquire_count++;
    walk->all |= acquire;
    walk->latest |= acquire;
    if (has_object(event)) {
        struct owner owner = {event->object.address, event->object.size, acquire,
                              event->object.is_local, .has_acquired = true};
        owner.has_been_seen = event > walk->events.items && holds_value(&owner, event - 1);
        APPEND(walk->owners, owner);
    } else {
        walk->unplaced |= acquire;
    }
}

static acquire_set sources_of(const struct walk *walk, const struct owner *owner)
{
    if (owner->may_be_stale)
        return walk->all;
    if (!owner->is_on_stack || owner->has_acquired)
        return owner->sources;
    /* A reference may have been moved in over a stale copy of the value, unseen by any search. */
    return owner->sources | walk->dropped;
}

static void see_release(struct walk *walk, const struct slot_event *event)
{
    acquire_set sources = 0;
    struct owner *only = NULL;
    size_t count = 0;
    FOR_EACH(owner, walk->owners) {
        if (!has_object(event) || !overlaps(owner, &event->object) || owner->has_released)
            continue;
        sources |= sources_of(walk, owner);
        only = owner;
        count++;
    }
    if (count == 1)
        *only = (struct owner){only->address,         only->size,          0, only->is_on_stack,
                               .has_been_seen = true, .has_released = true};
    APPEND(walk->releases, sources ? sources & walk->all : walk->all);
}

/* One step of a bipartite matching. taken_by has each acquire's release plus 1, or 0 for none. */
static bool pair_release(const struct walk *walk, size_t release, acquire_set *tried,
                         size_t *taken_by)
{
    for (unsigned acquire = 0; acquire < walk->acquire_count; acquire++) {
        if (!((walk->releases.items[release] & ~*tried) >> acquire & 1))
            continue;
        *tried |= (acquire_set)1 << acquire;
        if (!taken_by[acquire] || pair_release(walk, taken_by[acquire] - 1, tried, taken_by)) {
            taken_by[acquire] = release + 1;
            return true;
        }
    }
    return false;
}

static bool can_pair_without(const struct walk *walk, acquire_set left_out)
{
    size_t taken_by[MOST_ACQUIRES] = {0};
    for (size_t release = 0; release < walk->releases.count; release++)
        if (!pair_release(walk, release, &(acquire_set){left_out}, taken_by))
            return false;
    return true;
}

acquire_set slots_left_over(slot_events events)
{
    struct walk walk = {.events = events};
    FOR_EACH(event, events) {
        if (event->role == FOLLOWED_SLOTS)
            see_slots(&walk, event);
        else if (event->role == ROLE_RELEASE)
            see_release(&walk, event);
        else
            see_acquire(&walk, event);
    }
    acquire_set left_over = 0;
    for (unsigned acquire = 0; acquire < walk.acquire_count; acquire++)
        if (can_pair_without(&walk, (acquire_set)1 << acquire))
            left_over |= (acquire_set)1 << acquire;
    return left_over;
}
