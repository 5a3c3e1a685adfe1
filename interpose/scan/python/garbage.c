/*
 * The test is that of Python's collector: an object is held from outside a set if its reference
 * count exceeds the references from within the set. That is true of any set, so leaving out an
 * object or a link can hide a cycle, but never invent one.
 */
#include "scan/python/garbage.h"

enum {
    /*
     * The heads of the collector's lists lie in this many first bytes of the interpreter's state.
     */
    STATE_SEARCHED = 8 << 10,
    GC_FLAGS = 3,
    LINKS_FOR_AN_OBJECT = 8,
    NONE = UINT32_MAX,
};

struct candidate {
    uintptr_t object;
    struct link link; /* from its holder */
    uint32_t holder;
    uint32_t references; /* from other candidates */
    uint32_t first_edge, end_of_edges;
    uint32_t node;
    bool is_held;
};

static struct {
    GROWING(struct candidate) all;
    GROWING(uint32_t) edges;
    GROWING(uint32_t) held;
    uint32_t *slots; /* an index plus one */
    size_t mask;
    uint32_t current;
    ptrdiff_t links_left;
} set;

static uint32_t *slot_of(uintptr_t object)
{
    size_t slot = mix(object) & set.mask;
    while (set.slots[slot] && set.all.items[set.slots[slot] - 1].object != object)
        slot = (slot + 1) & set.mask;
    return &set.slots[slot];
}

/*
 * The collector's header of an object points to the next header, and then to the previous one.
 * Returns the previous one, or 0 if that does not point back.
 */
static uintptr_t header_before(uintptr_t header)
{
    uintptr_t previous = peek(header + sizeof header) & ~(uintptr_t)GC_FLAGS;
    return (peek(previous) & ~(uintptr_t)GC_FLAGS) == header ? previous : 0;
}

/* The collector's lists are found by their shape, since they move even between patch releases. */
static void list_candidates(size_t most)
{
    for (uintptr_t head = interpreter.state; head < interpreter.state + STATE_SEARCHED;
         head += sizeof head) {
        size_t steps = 0;
        for (uintptr_t at = header_before(head);
             at && at != head && set.all.count < most && steps++ < 4 * most;
             at = header_before(at)) {
            uintptr_t object = at + GC_HEADER;
            const struct type *type = peek_is_marked(object) ? NULL : object_type(object);
            if (!type || !(type->flags & TYPE_IS_COLLECTED) || type->kind == KIND_LEAF ||
                *slot_of(object))
                continue;
            PUSH(set.all, (struct candidate){object, .holder = NONE});
            if (scratch_ran_out())
                return;
            *slot_of(object) = (uint32_t)set.all.count;
        }
    }
}

static void count_link(struct link link)
{
    set.links_left--;
    uint32_t slot = *slot_of(link.target);
    if (!slot)
        return;
    struct candidate *target = &set.all.items[slot - 1];
    PUSH(set.edges, slot - 1);
    if (!target->references++) {
        target->holder = set.current;
        target->link = link;
    }
}

static void hold(uint32_t index)
{
    if (!set.all.items[index].is_held)
        PUSH(set.held, index);
    set.all.items[index].is_held = true;
}

static void find_held(void)
{
    for (set.current = 0; set.current < set.all.count && set.links_left > 0; set.current++) {
        struct candidate *candidate = &set.all.items[set.current];
        candidate->first_edge = (uint32_t)set.edges.count;
        for (size_t slice = 0; set.links_left > 0; slice++, set.links_left -= SLICE / 4)
            if (!links_of_object(candidate->object, slice, count_link))
                break;
        candidate->end_of_edges = (uint32_t)set.edges.count;
    }
    for (uint32_t i = 0; i < set.all.count; i++) {
        const struct candidate *candidate = &set.all.items[i];
        if (!candidate->references || candidate->references != (uint32_t)peek(candidate->object))
            hold(i);
    }
    for (size_t i = 0; i < set.held.count; i++) {
        const struct candidate *candidate = &set.all.items[set.held.items[i]];
        for (uint32_t edge = candidate->first_edge; edge < candidate->end_of_edges; edge++)
            hold(set.edges.items[edge]);
    }
}

/* Every lost object has a lost holder, so going from holder to holder ends in a ring. */
static void find_ring(uint32_t first)
{
    const uint32_t on_the_way = NO_NODE - 1;
    uint32_t at = first;
    for (; nodes.items[at].root == NO_NODE; at = nodes.items[at].parent)
        nodes.items[at].root = on_the_way;
    uint32_t ring = nodes.items[at].root == on_the_way ? at : nodes.items[at].root;
    for (at = first; nodes.items[at].root == on_the_way; at = nodes.items[at].parent)
        nodes.items[at].root = ring;
}

void garbage_add_nodes(size_t most_objects)
{
    size_t slots = 1024;
    while (slots < 2 * most_objects)
        slots *= 2;
    set = (__typeof__(set)){.slots = scratch_take(slots * sizeof *set.slots),
                            slots - 1,
                            .links_left = (ptrdiff_t)(most_objects * LINKS_FOR_AN_OBJECT)};
    if (!set.slots)
        return;
    list_candidates(most_objects);
    find_held();
    size_t first = nodes.count, count = first;
    for (size_t i = 0; i < set.all.count; i++)
        set.all.items[i].node = set.all.items[i].is_held ? NO_NODE : (uint32_t)count++;
    for (const struct candidate *lost = set.all.items; lost < set.all.items + set.all.count; lost++)
        if (!lost->is_held)
            PUSH(nodes, (struct node){lost->link, set.all.items[lost->holder].node, NO_NODE,
                                      .is_marked = true, .is_lost = true});
    if (scratch_ran_out())
        nodes.count = first;
    for (size_t i = first; i < nodes.count; i++) {
        find_ring((uint32_t)i);
        nodes.items[i].link = nodes_name_link(nodes.items[i].parent, nodes.items[i].link);
    }
}
