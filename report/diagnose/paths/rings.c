#include "diagnose/paths/rings.h"

#include "base/text.h"

#include <string.h>

enum {
    MOST_STEPS = 12
};

/* Walking back from the member that closes the ring gives the steps in reverse. */
static const struct ring *describe(struct object *start, struct object *last,
                                   const struct member *closing)
{
    struct ring reversed = {0}, *ring = pool_allocate(1, sizeof *ring);
    struct map_entry *known = NULL;
    ring->is_counted = true;
    for (;; closing = last->came_by, last = last->came_from) {
        ring->is_counted &= closing->kind == MEMBER_OWNS;
        APPEND(reversed.steps,
               (struct ring_step){last->name ? last->name : "a block", closing->label});
        if (last == start)
            break;
    }
    for (size_t i = reversed.steps.count; i-- && ring->steps.count < MOST_STEPS;) {
        struct ring_step step = reversed.steps.items[i];
        if (map_add(&known, hash_text(0, step.type), hash_text(0, step.label)))
            APPEND(ring->steps, step);
    }
    return ring;
}

const struct ring *ring_through(struct objects *objects, struct object *start,
                                enum member_kind weakest, size_t *effort)
{
    const void *visitor = pool_allocate(1, 1);
    object_list pending = {0};
    APPEND(pending, start);
    for (size_t i = 0; i < pending.count && *effort; i++) {
        struct object *object = pending.items[i];
        objects_read(objects, object);
        *effort -= *effort < object->members.count ? *effort : object->members.count;
        FOR_EACH(member, object->members) {
            struct object *next = member->object;
            if (!next || member->kind > weakest || next->route || next->last_visitor == visitor)
                continue;
            if (next == start)
                return describe(start, object, member);
            next->last_visitor = visitor;
            next->came_by = member;
            next->came_from = object;
            APPEND(pending, next);
        }
    }
    return NULL;
}

static const char *step_text(const struct ring *ring, size_t index)
{
    struct ring_step step = ring->steps.items[index % ring->steps.count];
    return pool_format("%s%s", step.type, step.label);
}

const char *ring_text(const struct ring *ring, size_t first)
{
    const char *text = NULL;
    for (size_t i = 0; i < ring->steps.count; i++)
        text = text_joined(text, " -> ", step_text(ring, first + i));
    return text_joined(text, " -> ", ring->steps.items[first].type);
}

const char *ring_links(const struct ring *ring)
{
    size_t first = 0;
    for (size_t i = 1; i < ring->steps.count; i++)
        first = strcmp(step_text(ring, i), step_text(ring, first)) < 0 ? i : first;
    const char *text = NULL;
    for (size_t i = 0; i < ring->steps.count; i++)
        text = text_joined(text, i + 1 < ring->steps.count ? ", " : " and ",
                           step_text(ring, first + i));
    return text;
}
