#include "diagnose/paths/objects.h"

#include "base/text.h"

#include <string.h>

enum {
    WORD = 8,
    LEAST_BLOCK = 24,
    MOST_ROUNDING = 16,
    /*
     * A path shows no offsets for an untyped block that has more pointers than this, or several
     * handles. The offsets would tell the reader nothing there.
     */
    MOST_OFFSETS = 3,
    LONGEST_LABEL = 400,
    /* libstdc++'s deque has a map of its buffers, and then an iterator for each end. */
    DEQUE_FRONT = 16,
    DEQUE_BACK = 48,
    ITERATOR_BUFFER = 8,
    ITERATOR_PLACE_IN_MAP = 24,
    DEQUE_BUFFER = 512,
    TREE_HEADER = 8,
};

/* Values of one type, side by side, that are still to be read. */
struct stretch {
    uint64_t start;
    uint64_t end;
    Dwarf_Die type;
    const char *label;
    bool is_array;
    bool is_in_map;
};

struct reading {
    struct objects *objects;
    struct object *object;
    LIST(struct stretch) stretches;
};

void objects_begin(struct objects *objects, const struct snapshot *snapshot)
{
    *objects = (struct objects){.snapshot = snapshot,
                                .is_explained = pool_allocate(snapshot->links.count + 1, 1)};
    block_types_begin(&objects->types, snapshot);
}

struct object *objects_at(struct objects *objects, uint64_t address, uint64_t size, Dwarf_Die type)
{
    type = layout_plain(type);
    const char *name = type.addr ? type_index_name(type) : NULL;
    struct object *object =
        map_value(&objects->by_place, address, hash_text(size * 2 + !type.addr, name ? name : ""),
                  sizeof *object);
    if (!object->address) {
        *object = (struct object){address, size, type, name,
                                  .block = snapshot_block(objects->snapshot, address)};
        APPEND(objects->all, object);
    }
    return object;
}

struct object *objects_in_block(struct objects *objects, const struct ledger_node *block)
{
    const struct block_type *own = block_type_of(&objects->types, block);
    const struct ledger_node *home = snapshot_block(objects->snapshot, own->address);
    /* A shared_ptr's counts name the type that it was made with, which may be a base class. */
    if (home && home != block && home->detail && !block_type_of(&objects->types, home)->is_shared &&
        (!own->type.addr || layout_has_vtable(own->type))) {
        struct object *derived = objects_in_block(objects, home);
        derived->is_shared = true;
        return derived;
    }
    uint64_t size = own->type.addr ? layout_size(own->type)
                    : home         ? node_end(home) - own->address
                                   : 0;
    struct object *object = objects_at(objects, own->address, size, own->type);
    object->name = object->name ? object->name : own->name;
    object->is_shared |= own->is_shared;
    return object;
}

static struct object *pointed_at(struct objects *objects, const struct slot *slot, uint64_t value)
{
    const struct ledger_node *block = snapshot_block(objects->snapshot, value);
    uint64_t size = slot->kind == SLOT_NUMBER ? 0 : layout_size(slot->target);
    if (!block)
        return NULL;
    uint64_t room = node_end(block) - value;
    const struct block_type *own = block->detail ? block_type_of(&objects->types, block) : NULL;
    /*
     * A pointer to a base class leads to the whole object that the vtable names. But the vtable may
     * be that of a first member, so the sizes must fit too.
     */
    bool is_whole = own && own->type.addr && layout_has_vtable(slot->target) &&
                    layout_size(own->type) >= size &&
                    block->size < 2 * layout_size(own->type) + MOST_ROUNDING;
    if (size < WORD || is_whole)
        return objects_in_block(objects, block);
    /* The target does not fit, so the pointer is stale: the block has been freed and reused. */
    if (size > room)
        return NULL;
    /* new[] may put the length in front. */
    bool is_first = value - block->address <= WORD && block->kind != NODE_STRETCH;
    bool has_room = room >= size + MOST_ROUNDING && room > LEAST_BLOCK;
    bool has_second = size == WORD && snapshot_word(objects->snapshot, value + WORD);
    bool has_more = room >= 2 * size && (has_room || has_second) && !(own && own->is_shared);
    struct object *object =
        objects_at(objects, value, is_first && has_more ? room : size, slot->target);
    object->is_array = object->size > size;
    object->is_shared |= own && own->is_shared;
    return object;
}

static void explain(struct objects *objects, uint64_t start, uint64_t end)
{
    struct link_range links = snapshot_links(objects->snapshot, start, end);
    FOR_EACH(link, links)
        objects->is_explained[link - objects->snapshot->links.items] = true;
}

bool objects_rule_out(const struct objects *objects, const struct member *member)
{
    return member->kind >= MEMBER_UNTYPED &&
           objects->is_explained[member->link - objects->snapshot->links.items];
}

bool objects_is_in_container(struct objects *objects, const struct ledger_node *block)
{
    return *map_slot(&objects->seen_nodes, 0, block->address);
}

/*
 * Notes that a node or buffer is in one of this object's containers. Returns false if it was noted
 * before.
 */
static bool take_into_container(struct reading *reading, uint64_t address)
{
    *map_slot(&reading->objects->seen_nodes, 0, address) = reading->object;
    return map_add(&reading->objects->seen_nodes, (uintptr_t)reading->object, address);
}

/* Adds a buffer's elements. Whatever lies in the buffer outside the elements is marked as stale. */
static void add_elements(struct reading *reading, uint64_t buffer, struct stretch elements)
{
    const struct ledger_node *block = snapshot_block(reading->objects->snapshot, buffer);
    if (!block || !take_into_container(reading, buffer))
        return;
    if (elements.end < buffer || elements.end > node_end(block))
        elements.end = node_end(block);
    if (block->kind != NODE_STRETCH) {
        explain(reading->objects, buffer, elements.start);
        explain(reading->objects, elements.end, node_end(block));
    }
    APPEND(reading->stretches, elements);
}

static void add_deque_buffer(struct reading *reading, uint64_t deque, uint64_t buffer,
                             struct stretch elements)
{
    const struct snapshot *snapshot = reading->objects->snapshot;
    uint64_t size = layout_size(elements.type);
    bool is_front = buffer == snapshot_word(snapshot, deque + DEQUE_FRONT + ITERATOR_BUFFER);
    bool is_back = buffer == snapshot_word(snapshot, deque + DEQUE_BACK + ITERATOR_BUFFER);
    elements.start = is_front ? snapshot_word(snapshot, deque + DEQUE_FRONT) : buffer;
    elements.end = is_back ? snapshot_word(snapshot, deque + DEQUE_BACK)
                           : buffer + (size < DEQUE_BUFFER ? DEQUE_BUFFER / size * size : size);
    if (elements.start >= buffer)
        add_elements(reading, buffer, elements);
}

static void add_deque(struct reading *reading, uint64_t deque, struct stretch elements)
{
    const struct snapshot *snapshot = reading->objects->snapshot;
    uint64_t first = snapshot_word(snapshot, deque + DEQUE_FRONT + ITERATOR_PLACE_IN_MAP);
    uint64_t last = snapshot_word(snapshot, deque + DEQUE_BACK + ITERATOR_PLACE_IN_MAP);
    const struct ledger_node *map = snapshot_block(snapshot, first);
    if (map && map->kind != NODE_STRETCH)
        explain(reading->objects, map->address, node_end(map));
    struct link_range buffers = snapshot_links(snapshot, first, map ? last + WORD : 0);
    FOR_EACH(buffer, buffers)
        add_deque_buffer(reading, deque, buffer->value, elements);
    for (uint64_t end = deque + DEQUE_FRONT; end <= deque + DEQUE_BACK;
         end += DEQUE_BACK - DEQUE_FRONT)
        add_deque_buffer(reading, deque, snapshot_word(snapshot, end + ITERATOR_BUFFER), elements);
}

/*
 * Follows the nodes of a list, a tree or a hash table. Some links lead back into the container
 * object itself, and those are skipped.
 */
static void add_nodes(struct reading *reading, const struct slot *slot,
                      const struct ledger_link *first, struct stretch element)
{
    const struct snapshot *snapshot = reading->objects->snapshot;
    const struct ledger_node *home = snapshot_block(snapshot, first->slot);
    const struct ledger_node *buckets = snapshot_block(snapshot, first->value);
    LIST(struct link_range) pending = {0};
    if (slot->kind == SLOT_NODE) {
        APPEND(pending, (struct link_range){first, 1});
    } else if (buckets && buckets != home && buckets->kind != NODE_STRETCH) {
        explain(reading->objects, buckets->address, node_end(buckets));
        APPEND(pending, snapshot_links(snapshot, buckets->address, node_end(buckets)));
    }
    for (size_t i = 0; i < pending.count; i++) {
        struct link_range links = pending.items[i];
        FOR_EACH(link, links) {
            const struct ledger_node *node = snapshot_block(snapshot, link->value);
            if (!node || link->value - (first->slot - slot->within) <= 2 * WORD ||
                (node->address != link->value && node->kind != NODE_STRETCH) ||
                !take_into_container(reading, link->value))
                continue;
            element.start = link->value + slot->link_size;
            element.end = element.start + layout_size(element.type);
            APPEND(reading->stretches, element);
            explain(reading->objects, link->value, element.start);
            /* A tree's node starts with its colour, in half a word. */
            uint64_t colour = slot->link_size > 2 * WORD ? TREE_HEADER : 0;
            APPEND(pending, snapshot_links(snapshot, link->value + colour, element.start));
        }
    }
}

static void add_container(struct reading *reading, const struct slot *slot,
                          const struct ledger_link *link, const char *label)
{
    /* If containers nest through the same member, as in a tree, the label names it only once. */
    const char *own = pool_format("%s[]", slot->members);
    size_t before = strlen(label) - strlen(slot->members);
    bool repeats = *slot->members && before >= strlen(own) &&
                   strncmp(label + before - strlen(own), own, strlen(own)) == 0;
    struct stretch elements = {link->value,
                               snapshot_word(reading->objects->snapshot, link->slot + WORD),
                               slot->target,
                               repeats || before > LONGEST_LABEL
                                   ? pool_format("%.*s", (int)before, label)
                                   : pool_format("%s[]", label),
                               true,
                               slot->is_in_map};
    if (slot->kind == SLOT_VECTOR)
        add_elements(reading, link->value, elements);
    else if (slot->kind == SLOT_DEQUE)
        add_deque(reading, link->slot - slot->within, elements);
    else
        add_nodes(reading, slot, link, elements);
}

static void add_untyped(struct reading *reading, const struct ledger_link *link, const char *label,
                        enum member_kind kind)
{
    const struct snapshot *snapshot = reading->objects->snapshot;
    const struct ledger_node *handle = snapshot_handle(snapshot, link->value);
    const struct ledger_node *block = handle ? NULL : snapshot_block(snapshot, link->value);
    if (handle || block)
        APPEND(reading->object->members,
               (struct member){label, link,
                               block ? objects_in_block(reading->objects, block) : NULL, handle,
                               kind});
}

static void note_owner(struct objects *objects, const struct ledger_node *node)
{
    if (node)
        *map_slot(&objects->owned, (uintptr_t)node, 0) = objects;
}

bool objects_have_owner_of(struct objects *objects, const struct member *member)
{
    const struct ledger_node *node = member->handle ? member->handle : member->object->block;
    if (!node || node->kind == NODE_STRETCH)
        return false;
    return *map_slot(&objects->owned, (uintptr_t)node, 0) ||
           (member->object &&
            (member->object->is_shared || objects_is_in_container(objects, node)));
}

static void read_link(struct reading *reading, struct stretch stretch,
                      const struct ledger_link *link)
{
    struct objects *objects = reading->objects;
    uint64_t offset = link->slot - stretch.start;
    const struct slot *slot =
        block_types_slot(&objects->types, stretch.type,
                         stretch.is_array ? offset % layout_size(stretch.type) : offset);
    const char *members = slot->members;
    if (stretch.is_in_map && text_starts_with(members, ".second"))
        members += strlen(".second");
    const char *label = *members ? pool_format("%s%s", stretch.label, members) : stretch.label;
    const struct ledger_node *handle = snapshot_handle(objects->snapshot, link->value);
    if (slot->kind == SLOT_OTHER || (slot->kind >= SLOT_VECTOR && !layout_size(slot->target))) {
        add_untyped(reading, link, label, slot->kind ? MEMBER_UNTYPED : MEMBER_STRAY);
        return;
    }
    objects->is_explained[link - objects->snapshot->links.items] = true;
    if (slot->kind >= SLOT_VECTOR) {
        struct slot shown = *slot;
        shown.members = members;
        add_container(reading, &shown, link, label);
    }
    if (slot->kind >= SLOT_WEAK)
        return;
    bool owns = slot->kind >= SLOT_UNIQUE || (handle && slot->has_destructor);
    struct member member = {label, link, .kind = owns ? MEMBER_OWNS : MEMBER_POINTS};
    if (handle && block_types_can_hold(&objects->types, slot, handle)) {
        member.handle = handle;
        note_owner(objects, owns ? handle : NULL);
        APPEND(reading->object->members, member);
    }
    /* An object that the program reports through refaudit.h is both a handle and a block. */
    member.handle = NULL;
    member.object = pointed_at(objects, slot, link->value);
    if (member.object) {
        member.object->is_shared |= slot->kind == SLOT_SHARED;
        note_owner(objects, owns ? member.object->block : NULL);
        APPEND(reading->object->members, member);
    }
}

static void read_untyped(struct reading *reading)
{
    const struct object *object = reading->object;
    struct link_range links =
        snapshot_links(reading->objects->snapshot, object->address, object->address + object->size);
    size_t handles = 0;
    FOR_EACH(link, links)
        handles += snapshot_handle(reading->objects->snapshot, link->value) != NULL;
    bool has_offsets = object->block && object->block->kind != NODE_STRETCH &&
                       (object->name || (links.count <= MOST_OFFSETS && handles <= 1));
    FOR_EACH(link, links)
        add_untyped(reading, link,
                    has_offsets ? pool_format(" +%s", text_number(link->slot - object->address))
                                : "",
                    MEMBER_UNTYPED);
}

void objects_read(struct objects *objects, struct object *object)
{
    if (object->is_read)
        return;
    object->is_read = true;
    struct reading reading = {objects, object, {0}};
    if (!object->type.addr) {
        read_untyped(&reading);
        return;
    }
    uint64_t end = object->address + object->size;
    /* A C structure may end in an array of no stated length. */
    if (object->block && object->block->address == object->address && !object->is_array &&
        object->block->kind != NODE_STRETCH)
        end = node_end(object->block);
    APPEND(reading.stretches,
           (struct stretch){object->address, end, object->type, object->is_array ? "[]" : "",
                            object->is_array, false});
    for (size_t i = 0; i < reading.stretches.count; i++) {
        struct stretch stretch = reading.stretches.items[i];
        struct link_range links = snapshot_links(objects->snapshot, stretch.start, stretch.end);
        FOR_EACH(link, links)
            read_link(&reading, stretch, link);
    }
    object->parts = reading.stretches.count;
}

bool objects_is_programs(const struct objects *objects, const struct object *object)
{
    const struct recording *recording = objects->snapshot->recording;
    uint64_t number = object->block->detail >> FRAME_SHIFT;
    const struct ledger_module *module =
        number < recording->module_count ? recording->modules[number] : NULL;
    return module && (module->flags & MODULE_IS_PROGRAM);
}
