#include "diagnose/paths/route_text.h"

#include "base/text.h"

enum {
    MOST_STEPS = 12
};

static const struct route *keep(struct route route)
{
    struct route *kept = pool_allocate(1, sizeof *kept);
    *kept = route;
    return kept;
}

const struct route *route_from_root(const struct root *root)
{
    return keep((struct route){root->name, .root = root});
}

const struct route *route_from_lost(const struct object *object, const struct ring *ring)
{
    const char *name = object->name ? object->name : "a block";
    return keep((struct route){name, .lost_type = name, .ring = ring, .type = name});
}

static const char *with_label(const struct route *route, const char *label)
{
    if (!*label)
        return route->text;
    return route->ends_in_pointer && *label == '.' ? pool_format("%s->%s", route->text, label + 1)
                                                   : pool_format("%s%s", route->text, label);
}

static const char *description_of(const struct object *object)
{
    if (object->name || object->type.addr)
        return object->name;
    return object->block && object->block->kind == NODE_STRETCH
               ? "a block"
               : pool_format("block of %s bytes", text_number(object->size));
}

/*
 * If the member leads to the next object of the ring, the text starts afresh there, so that all
 * objects of that type get the same text. Otherwise this returns NULL.
 */
static const struct route *next_in_ring(const struct route *route, const struct member *member)
{
    for (size_t i = 0; route->ring && !route->steps && i < route->ring->steps.count; i++) {
        const struct ring_step *steps = route->ring->steps.items;
        if (text_equal(steps[route->ring_step].label, member->label) &&
            text_equal(steps[i].type, member->object->name))
            return keep((struct route){steps[i].type, .lost_type = steps[i].type,
                                       .ring = route->ring, .ring_step = i, .type = steps[i].type});
    }
    return NULL;
}

const struct route *route_to_object(const struct route *route, const struct member *member)
{
    const struct route *in_ring = next_in_ring(route, member);
    const struct object *object = member->object;
    if (in_ring || route->steps > MOST_STEPS)
        return in_ring ? in_ring : route;
    struct route next = *route;
    next.type = description_of(object);
    next.stays_in_type = next.type && text_equal(route->type, next.type);
    /* Only a list's first link is named, or else each node would get a path of its own. */
    if (next.stays_in_type && (route->stays_in_type || !object->type.addr))
        return route;
    for (const struct route *earlier = route->before; next.type && !next.stays_in_type && earlier;
         earlier = earlier->before)
        if (text_equal(earlier->type, next.type) && earlier->before &&
            text_equal(earlier->before->type, route->type))
            return earlier;
    next.text = with_label(route, member->label);
    next.ends_in_pointer = member->kind < MEMBER_UNTYPED && object->type.addr;
    if (!next.ends_in_pointer)
        next.text = pool_format("%s -> %s", next.text,
                                route->steps == MOST_STEPS || !next.type ? "..." : next.type);
    next.before = route;
    next.steps++;
    return keep(next);
}

struct holder_path route_to_handle(const struct route *route, const struct member *member)
{
    struct holder_path path = {.text = route->steps > MOST_STEPS ? route->text
                                                                 : with_label(route, member->label),
                               .owner = route->lost_type,
                               .is_automatic = member->kind == MEMBER_OWNS};
    if (route->ring) {
        path.kind = PATH_CYCLE;
        path.text = pool_format("%s, which holds it as %s",
                                ring_text(route->ring, route->ring_step), path.text);
        path.ring_links = ring_links(route->ring);
        path.is_counted = route->ring->is_counted;
    } else if (route->root) {
        path.owner = route->root->standing == ROOT_TYPED ? path.text : NULL;
        path.text = pool_format("%s%s", path.text, route->root->suffix);
    } else {
        path.kind = PATH_LOST;
    }
    return path;
}
