#include "diagnose/paths/roots.h"

#include "base/text.h"
#include "diagnose/holders.h"
#include "symbols/stacks.h"
#include "symbols/types/locals.h"

enum {
    /* Limits the work, since many roots may lead to the same large structure. */
    MOST_STEPS_OF_REACH = 1 << 22
};

static void add_root(root_list *roots, struct root root)
{
    root.order = roots->count;
    if (root.object->last_visitor != roots)
        APPEND(*roots, root);
    root.object->last_visitor = roots;
}

static bool is_on_a_stack(const struct recording *recording, uint64_t address)
{
    FOR_EACH(ref, recording->file->records[LEDGER_STACK]) {
        const struct ledger_stack *stack = ledger_get(recording->file, *ref, LEDGER_STACK);
        for (size_t i = 0; i < stack->depth; i++)
            if (stack->frames[i] >> FRAME_SHIFT == address >> FRAME_SHIFT)
                return true;
    }
    return false;
}

static enum root_standing standing_of(struct recording *recording, uint64_t address)
{
    const struct ledger_module *record = recording->modules[address >> FRAME_SHIFT];
    if (record->flags & MODULE_IS_PROGRAM)
        return ROOT_UNTYPED;
    if (!(record->flags & MODULE_IS_RUNTIME) && !is_on_a_stack(recording, address))
        return ROOT_STRANGER;
    return block_types_are_read(recording, address >> FRAME_SHIFT) ? ROOT_UNTYPED : ROOT_FOREIGN;
}

static void add_globals(root_list *roots, struct objects *objects, const struct ledger_node *node)
{
    struct recording *recording = objects->snapshot->recording;
    struct module *module = stacks_module(recording, node->detail);
    struct link_range links = snapshot_links(objects->snapshot, node->address, node_end(node));
    if (!module || !links.count)
        return;
    enum root_standing standing = standing_of(recording, node->detail);
    bool has_types = block_types_are_read(recording, node->detail >> FRAME_SHIFT);
    uint64_t bias = node->address - (node->detail & FRAME_VALUE_MASK), done = 0;
    FOR_EACH(link, links) {
        if (link->slot < done)
            continue;
        const struct variable *variable =
            has_types ? type_index_variable(module, link->slot - bias) : NULL;
        struct root root = {.holder = symbols_global(module, link->slot - bias), .suffix = ""};
        if (variable) {
            root.object =
                objects_at(objects, variable->address + bias, variable->size, variable->type);
            root.name = variable->name;
            if (variable->function)
                root.suffix = pool_format(" (a static of %s)", variable->function);
            done = variable->address + bias + variable->size;
        } else {
            root.object = objects_at(objects, link->slot, sizeof link->slot, (Dwarf_Die){0});
            root.name = root.holder.by;
            root.standing = standing;
        }
        add_root(roots, root);
    }
}

static void add_locals(root_list *roots, struct objects *objects)
{
    const struct snapshot *snapshot = objects->snapshot;
    LIST(struct live_frame) frames = {0};
    FOR_EACH(node, snapshot->frames)
        APPEND(frames, (struct live_frame){stacks_module(snapshot->recording, (*node)->detail),
                                           (*node)->detail & FRAME_VALUE_MASK, (*node)->address,
                                           node_end(*node)});
    variable_list locals = locals_of(frames.items, frames.count);
    FOR_EACH(local, locals)
        if (snapshot_links(snapshot, local->address, local->address + local->size).count)
            add_root(roots,
                     (struct root){
                         objects_at(objects, local->address, local->size, local->type), local->name,
                         local->function ? pool_format(" (a local of %s)", local->function) : "",
                         .holder = {HOLDER_HELD, .by = local->name}});
}

static void add_untyped(root_list *roots, struct objects *objects, const struct ledger_node *node)
{
    struct holder holder =
        holders_named(objects->snapshot->recording,
                      node->kind == NODE_THREAD ? HOLDER_THREAD : HOLDER_HANDLE, node->detail);
    add_root(roots,
             (struct root){objects_at(objects, node->address, node->size, (Dwarf_Die){0}),
                           holder.by ? holder.by : "a handle", "", holder,
                           .standing = node->kind == NODE_THREAD ? ROOT_UNTYPED : ROOT_FOREIGN});
}

static void measure_reach(struct objects *objects, struct root *root, size_t *steps)
{
    object_list pending = {0};
    APPEND(pending, root->object);
    for (size_t i = 0; i < pending.count; i++) {
        struct object *object = pending.items[i];
        if (object->is_read && *steps > MOST_STEPS_OF_REACH)
            continue;
        objects_read(objects, object);
        *steps += object->members.count;
        root->reach += object->parts;
        FOR_EACH(member, object->members) {
            root->reach += member->kind < MEMBER_UNTYPED;
            if (member->kind >= MEMBER_UNTYPED || !member->object ||
                member->object->last_visitor == root)
                continue;
            member->object->last_visitor = root;
            APPEND(pending, member->object);
        }
    }
}

static int compare_roots(const void *left_place, const void *right_place)
{
    const struct root *left = left_place, *right = right_place;
    int order = ORDER(right->reach, left->reach);
    return order ? order : ORDER(left->order, right->order);
}

root_list roots_find(struct objects *objects)
{
    root_list roots = {0};
    FOR_EACH(node, objects->snapshot->roots)
        if ((*node)->kind == NODE_GLOBALS)
            add_globals(&roots, objects, *node);
    add_locals(&roots, objects);
    FOR_EACH(node, objects->snapshot->roots)
        if ((*node)->kind != NODE_GLOBALS)
            add_untyped(&roots, objects, *node);
    size_t steps = 0;
    FOR_EACH(root, roots)
        if (root->standing == ROOT_TYPED)
            measure_reach(objects, root, &steps);
    SORT(roots, compare_roots);
    return roots;
}
