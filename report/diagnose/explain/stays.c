#include "diagnose/explain/stays.h"

/*
 * Whether the slot counts only while a variable or a pointer's target covers it. A stack is full of
 * stale copies, and memory without known blocks may be that of a thread that has ended.
 */
static bool needs_cover(const struct ledger_slot *slot)
{
    return slot->address & (SLOT_IS_ON_STACK | SLOT_IS_UNBOUNDED);
}

static const struct ledger_slot *find_slot(const struct slot_event *search, uint64_t address)
{
    for (size_t i = 0; i < search->slot_count; i++)
        if (search->slots[i].address == address)
            return &search->slots[i];
    return NULL;
}

/* `open` lists the stays that have not ended yet, as indices in `stays`. */
struct survey {
    slot_events events;
    stay_list stays;
    LIST(size_t) open;
};

static void forget_ended(struct survey *survey)
{
    size_t kept = 0;
    FOR_EACH(place, survey->open)
        if (survey->stays.items[*place].ended == STILL_THERE)
            survey->open.items[kept++] = *place;
    survey->open.count = kept;
}

static void begin(struct survey *survey, struct stay stay)
{
    FOR_EACH(place, survey->open)
        if (survey->stays.items[*place].slot.address == stay.slot.address &&
            survey->stays.items[*place].ended == STILL_THERE)
            return;
    stay.ended = STILL_THERE;
    APPEND(survey->open, survey->stays.count);
    APPEND(survey->stays, stay);
}

static void see_search(struct survey *survey, uint32_t now)
{
    const struct slot_event *search = &survey->events.items[now];
    FOR_EACH(place, survey->open) {
        struct stay *stay = &survey->stays.items[*place];
        const struct ledger_slot *slot = find_slot(search, stay->slot.address);
        if (slot)
            stay->slot = *slot;
        else if (!stay->is_bare)
            stay->ended = now;
    }
    for (size_t i = 0; i < search->slot_count; i++)
        if (!needs_cover(&search->slots[i]))
            begin(survey, (struct stay){search->slots[i], .began = now});
}

/*
 * Begins and ends the stays that need cover. Variables are known only at operations, so this looks
 * back over the searches since the last operation to see when each stay began.
 */
static void see_stack(struct survey *survey, uint32_t now)
{
    const struct slot_event *events = survey->events.items, *search = &events[now - 1];
    const struct reach *reach = &events[now].reach;
    FOR_EACH(place, survey->open) {
        struct stay *stay = &survey->stays.items[*place];
        uint64_t address = slot_address(&stay->slot);
        if (!stay_is_on_stack(stay) || stay->is_bare || address < reach->stack_start ||
            address >= reach->stack_end)
            continue;
        const struct area *area = reach_area_at(reach, address);
        if (!area || (area->name && stay->name && area->name != stay->name))
            stay->ended = now - 1;
    }
    for (const struct ledger_slot *slot = search->slots; slot < search->slots + search->slot_count;
         slot++) {
        const struct area *area = reach_area_at(reach, slot_address(slot));
        if (!needs_cover(slot) || !area)
            continue;
        uint32_t began = now - 1;
        while (began && find_slot(&events[began - 1], slot->address))
            began--;
        begin(survey,
              (struct stay){*slot, began, .name = area->name,
                            .thread = slot->address & SLOT_IS_ON_STACK ? events[now].thread : 0});
    }
}

static bool has_bare_local(const struct reach *reach, uint64_t key)
{
    FOR_EACH(local, reach->bare_locals)
        if (local->key == key)
            return true;
    return false;
}

/* A parameter is left out, since it is nearly always a copy of something that the caller has. */
static void see_bare_locals(struct survey *survey, uint32_t now, uint32_t last_operation)
{
    const struct reach *reach = &survey->events.items[now].reach;
    uint64_t thread = survey->events.items[now].thread;
    FOR_EACH(place, survey->open) {
        struct stay *stay = &survey->stays.items[*place];
        if (stay->is_bare && stay->thread == thread && reach->stack_end &&
            !has_bare_local(reach, slot_address(&stay->slot)))
            stay->ended = now - 1;
    }
    FOR_EACH(local, reach->bare_locals)
        if (!local->is_parameter)
            begin(survey, (struct stay){{.address = local->key | SLOT_IS_ON_STACK},
                                        now - 1 > last_operation ? now - 1 : now,
                                        .is_bare = true,
                                        .is_object = local->is_object,
                                        .thread = thread});
}

/* Begins a new stay wherever this call may be a refill; see struct stay. */
static void see_refills(struct survey *survey, uint32_t now, uint32_t last_operation)
{
    const struct slot_event *event = &survey->events.items[now];
    for (size_t i = 0, count = survey->open.count; i < count; i++) {
        struct stay *stay = &survey->stays.items[survey->open.items[i]];
        struct contact contact = reach_contact(&event->reach, &stay->slot);
        if (!contact.closeness || stay->ended != STILL_THERE)
            continue;
        bool is_likely =
            contact.is_in_wrapper || stay->was_near_release || contact.closeness == IN_INSTRUCTION;
        if (event->role == ROLE_RELEASE) {
            stay->was_near_release |= !contact.is_shadowed && contact.caller <= 1;
            /* If the local has the value after this, it is in another run of its function. */
            if (stay->is_bare && !contact.caller)
                stay->ended = now + 1;
        } else if (!stay->is_bare && !contact.is_constant && stay->began <= last_operation &&
                   (is_likely || (contact.closeness >= WITHIN_AREA && !contact.caller))) {
            stay->ended = now;
            stay->is_refilled = true;
            begin(survey, (struct stay){stay->slot, now, .name = stay->name, .is_refill = true,
                                        .thread = stay->thread, .may_be_source = !is_likely,
                                        .is_by_wrapper = contact.is_in_wrapper});
        }
    }
}

stay_list stays_find(slot_events events)
{
    struct survey survey = {.events = events};
    struct map_entry *last_operations = NULL;
    for (uint32_t now = 0; now < events.count; now++) {
        if (events.items[now].role == FOLLOWED_SLOTS) {
            see_search(&survey, now);
        } else {
            uint32_t *last = map_value(&last_operations, events.items[now].thread, 0, sizeof *last);
            if (now && events.items[now].was_searched)
                see_stack(&survey, now);
            if (now)
                see_bare_locals(&survey, now, *last);
            see_refills(&survey, now, *last);
            *last = now;
        }
        forget_ended(&survey);
    }
    return survey.stays;
}
