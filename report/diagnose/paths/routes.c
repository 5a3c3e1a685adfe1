/*
 * Dijkstra's search over the objects. A route is as credible as its least credible step. Among
 * equals the better root wins, then fewer plain pointers, and then fewer steps.
 */
#include "diagnose/paths/routes.h"

#include "base/text.h"
#include "diagnose/paths/route_text.h"

enum {
    MOST_STEPS_FOR_RINGS = 1 << 22
};

/* How doubtful a step or a route is, most credible first. docs/holders.md explains the order. */
enum doubt {
    BY_OWNERS,
    BY_POINTERS,
    WITHOUT_TYPES,
    IN_RING_OF_OWNERS,
    IN_LOST_BLOCK,
    PAST_ITS_OWNERS, /* a plain pointer to what something else owns */
    FROM_FOREIGN_DATA,
    BEHIND_STALE_SLOTS, /* in a block that the search reached, but only through stale slots */
    BY_STRAY_WORDS,
    DOUBTS,
};

struct candidate {
    enum doubt doubt;
    size_t root_rank;
    size_t pointers;
    size_t steps;
    size_t order;
    const struct route *route;   /* to the object that has the member, or else to the object */
    const struct member *member; /* NULL at the start of a route */
    const struct object *from;   /* which has that member */
    struct object *object;
};

struct search {
    struct objects objects;
    LIST(struct candidate) heap;
    size_t pushed;
    size_t effort_for_rings;
    struct map_entry *results;
};

/* Of equal candidates the one pushed last goes first, so that a list is followed from one end. */
static bool is_better(const struct candidate *left, const struct candidate *right)
{
    /* Without types, each further step is another chance to follow a stale word. */
    bool is_untyped = left->doubt == WITHOUT_TYPES || left->doubt == FROM_FOREIGN_DATA;
    if (is_untyped && left->doubt == right->doubt && left->steps != right->steps)
        return left->steps < right->steps;
    return left->doubt != right->doubt           ? left->doubt < right->doubt
           : left->root_rank != right->root_rank ? left->root_rank < right->root_rank
           : left->pointers != right->pointers   ? left->pointers < right->pointers
           : left->steps != right->steps         ? left->steps < right->steps
                                                 : left->order > right->order;
}

static void push(struct search *search, struct candidate candidate)
{
    candidate.order = search->pushed++;
    APPEND(search->heap, candidate);
    struct candidate *heap = search->heap.items;
    size_t place = search->heap.count - 1;
    for (; place && is_better(&candidate, &heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = candidate;
}

static struct candidate pop(struct search *search)
{
    struct candidate *heap = search->heap.items, best = heap[0], last = heap[--search->heap.count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < search->heap.count; place = child) {
        child += child + 1 < search->heap.count && is_better(&heap[child + 1], &heap[child]);
        if (!is_better(&heap[child], &last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return best;
}

static enum doubt doubt_of(struct search *search, const struct member *member)
{
    /* In memory whose blocks are not known, the next words may belong to anything. */
    const struct object *target = member->object;
    if (target && !target->type.addr && target->block && target->block->kind == NODE_STRETCH)
        return member->kind == MEMBER_STRAY ? BY_STRAY_WORDS : FROM_FOREIGN_DATA;
    if (member->kind == MEMBER_POINTS)
        return objects_have_owner_of(&search->objects, member) ? PAST_ITS_OWNERS : BY_POINTERS;
    return member->kind == MEMBER_OWNS      ? BY_OWNERS
           : member->kind == MEMBER_UNTYPED ? WITHOUT_TYPES
                                            : BY_STRAY_WORDS;
}

static void push_members(struct search *search, const struct candidate *from)
{
    const struct object *object = from->object;
    for (size_t i = object->members.count; i--;) {
        const struct member *member = &object->members.items[i];
        struct candidate next = *from;
        if (member->object && member->object->route)
            continue;
        bool is_list_link =
            member->object && object->name && text_equal(object->name, member->object->name);
        enum doubt doubt = doubt_of(search, member);
        next.doubt = doubt > from->doubt ? doubt : from->doubt;
        next.pointers += !is_list_link && member->kind != MEMBER_OWNS;
        next.steps += !is_list_link;
        next.route = object->route;
        next.member = member;
        next.from = object;
        next.object = member->object;
        push(search, next);
    }
}

static void settle_handle(struct search *search, const struct candidate *best)
{
    void **known = map_slot(&search->results, best->member->handle->address, 0);
    if (*known)
        return;
    struct holding_route *result = *known = pool_allocate(1, sizeof *result);
    const struct root *root = best->route->root;
    result->holder.state = root ? HOLDER_HELD : HOLDER_LOST;
    /*
     * Such a route gets no path, since the unused parts of blocks have stale words. The exception
     * is a variable of a ROOT_STRANGER that is itself the handle.
     */
    if (best->doubt == BY_STRAY_WORDS && (best->route->steps || best->member->kind == MEMBER_STRAY))
        return;
    if (best->member->kind == MEMBER_OWNS) {
        uint64_t slot = best->member->link->slot;
        bool is_plain = !best->from->is_array && slot - best->from->address < best->from->size;
        result->owner = (struct owner_place){slot, is_plain ? best->from->address : slot};
    }
    result->path = route_to_handle(best->route, best->member);
    result->holder = root ? root->holder : result->holder;
}

static void settle_up_to(struct search *search, enum doubt most)
{
    while (search->heap.count && search->heap.items->doubt <= most) {
        struct candidate best = pop(search);
        if (best.member && objects_rule_out(&search->objects, best.member))
            continue;
        if (best.member && best.member->handle) {
            settle_handle(search, &best);
        } else if (best.object && !best.object->route) {
            best.object->route =
                best.member ? route_to_object(best.route, best.member) : best.route;
            objects_read(&search->objects, best.object);
            push_members(search, &best);
        }
    }
}

static void start_lost(struct search *search, struct object *object, const struct ring *ring,
                       enum doubt doubt)
{
    push(search,
         (struct candidate){doubt, .route = route_from_lost(object, ring), .object = object});
    settle_up_to(search, doubt);
}

/* Reading all typed objects first shows which slots are stale, and which objects have owners. */
static void read_typed(struct search *search)
{
    struct objects *objects = &search->objects;
    FOR_EACH(block, objects->snapshot->blocks)
        if ((*block)->detail || (*block)->kind == NODE_LOST_BLOCK)
            objects_in_block(objects, *block);
    for (size_t i = 0; i < objects->all.count; i++)
        if (objects->all.items[i]->type.addr)
            objects_read(objects, objects->all.items[i]);
}

static void start_rings_of_owners(struct search *search)
{
    for (size_t i = 0; i < search->objects.all.count; i++) {
        struct object *object = search->objects.all.items[i];
        const struct ring *ring =
            object->is_shared && !object->route
                ? ring_through(&search->objects, object, MEMBER_OWNS, &search->effort_for_rings)
                : NULL;
        if (ring)
            start_lost(search, object, ring, IN_RING_OF_OWNERS);
    }
}

static bool could_be_lost_owner(struct search *search, const struct object *object,
                                enum doubt doubt)
{
    return !object->route && object->name && object->block &&
           (object->type.addr || objects_is_programs(&search->objects, object)) &&
           (doubt == BEHIND_STALE_SLOTS || object->block->kind == NODE_LOST_BLOCK) &&
           !objects_is_in_container(&search->objects, object->block);
}

/*
 * Starts routes at lost objects, first at those that nothing points at. Any that are left then lie
 * in a ring, or are reached from one.
 */
static void start_lost_owners(struct search *search, enum doubt doubt)
{
    struct objects *objects = &search->objects;
    struct map_entry *pointed_at = NULL;
    FOR_EACH(object, objects->all)
        FOR_EACH(member, (*object)->members)
            if (!(*object)->route && member->object && member->kind < MEMBER_UNTYPED &&
                member->object->block != (*object)->block)
                *map_slot(&pointed_at, (uintptr_t)member->object->block, 0) = member;
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < objects->all.count; i++) {
            struct object *object = objects->all.items[i];
            if (!could_be_lost_owner(search, object, doubt) ||
                (round == 0 && *map_slot(&pointed_at, (uintptr_t)object->block, 0)))
                continue;
            const struct ring *ring =
                round == 1 ? ring_through(objects, object, MEMBER_POINTS, &search->effort_for_rings)
                           : NULL;
            if (ring || round != 1)
                start_lost(search, object, ring, doubt);
        }
    }
}

struct map_entry *routes_find(const struct snapshot *snapshot)
{
    static const enum doubt by_standing[] = {BY_OWNERS, WITHOUT_TYPES, FROM_FOREIGN_DATA,
                                             BY_STRAY_WORDS};
    struct search search = {.effort_for_rings = MOST_STEPS_FOR_RINGS};
    objects_begin(&search.objects, snapshot);
    root_list roots = roots_find(&search.objects);
    FOR_EACH(root, roots)
        push(&search,
             (struct candidate){by_standing[root->standing], (size_t)(root - roots.items) + 1,
                                .route = route_from_root(root), .object = root->object});
    read_typed(&search);
    settle_up_to(&search, WITHOUT_TYPES);
    start_rings_of_owners(&search);
    start_lost_owners(&search, IN_LOST_BLOCK);
    settle_up_to(&search, FROM_FOREIGN_DATA);
    if (snapshot->search->saw_every_slot)
        start_lost_owners(&search, BEHIND_STALE_SLOTS);
    settle_up_to(&search, DOUBTS);
    return search.results;
}
