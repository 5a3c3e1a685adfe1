#include "diagnose/paths/block_types.h"

#include "base/text.h"
#include "symbols/foreign.h"
#include "symbols/stacks.h"

#include <string.h>

enum {
    /* glibc rounds a request up by less than 16 bytes, and to at least 24. */
    LEAST_BLOCK = 24,
    MOST_ROUNDING = 16,
    SHARED_COUNTS = 16,
    MOST_LINKS_CHECKED = 64,
};

bool block_types_are_read(const struct recording *recording, uint64_t module_number)
{
    const struct ledger_module *record = recording->modules[module_number];
    struct frame frame = {.module = record ? ledger_text(recording->file, record->path) : NULL};
    foreign_classify(&frame);
    return record && ((record->flags & MODULE_IS_PROGRAM) ||
                      !(frame.is_foreign || (record->flags & MODULE_IS_RUNTIME)));
}

void block_types_begin(struct block_types *types, const struct snapshot *snapshot)
{
    struct recording *recording = snapshot->recording;
    *types = (struct block_types){.snapshot = snapshot};
    for (uint64_t number = 1; number < recording->module_count; number++)
        if (block_types_are_read(recording, number))
            APPEND(types->modules, stacks_module(recording, number << FRAME_SHIFT));
}

const struct slot *block_types_slot(struct block_types *types, Dwarf_Die type, uint64_t offset)
{
    struct slot *slot = map_value(&types->slots, (uintptr_t)type.addr, offset, sizeof *slot);
    if (!slot->members) {
        *slot = layout_slot(type, offset);
        slot->members = slot->members ? slot->members : "";
    }
    return slot;
}

bool block_types_can_hold(const struct block_types *types, const struct slot *slot,
                          const struct ledger_node *handle)
{
    const struct tally *site =
        recording_tally(types->snapshot->recording, (ledger_ref)handle->detail);
    if (!site || !slot->type_names)
        return false;
    /* A handle that is the address of memory, or of the program's own object, may have any type. */
    bool is_address =
        (site->type->flags & (TYPE_IS_SIZED | TYPE_IS_KEPT_BY_COMMANDS)) == TYPE_IS_SIZED ||
        text_starts_with(site->type->name, USER_TYPE_PREFIX);
    if (slot->kind == SLOT_NUMBER || is_address)
        return true;
    return !layout_size(slot->target) || strstr(slot->type_names, site->type->name);
}

static bool is_named_as(const struct block_types *types, const struct slot *slot,
                        const struct ledger_node *handle)
{
    const struct tally *site =
        recording_tally(types->snapshot->recording, (ledger_ref)handle->detail);
    return site && slot->type_names && strstr(slot->type_names, site->type->name);
}

static bool could_be_block_of(uint64_t size, uint64_t block_size)
{
    return size <= block_size && (block_size <= LEAST_BLOCK || block_size - size < MOST_ROUNDING);
}

/*
 * Scores how well the pointers in a block agree with a type. Returns -1 if one contradicts it.
 * Otherwise it counts the pointers that confirm it: a handle of the member's very type, or a block
 * of the size that the member points at.
 */
static int agreement(struct block_types *types, const struct structure *structure, uint64_t address)
{
    struct link_range links = snapshot_links(types->snapshot, address, address + structure->size);
    int confirmed = 0;
    links.count = links.count < MOST_LINKS_CHECKED ? links.count : MOST_LINKS_CHECKED;
    FOR_EACH(link, links) {
        const struct slot *slot = block_types_slot(types, structure->die, link->slot - address);
        const struct ledger_node *handle = snapshot_handle(types->snapshot, link->value);
        const struct ledger_node *block = snapshot_block(types->snapshot, link->value);
        uint64_t target_size = layout_size(slot->target);
        bool is_pointer = slot->kind >= SLOT_RAW && slot->kind <= SLOT_SHARED;
        if (handle ? !block_types_can_hold(types, slot, handle)
                   : slot->kind <= SLOT_NUMBER ||
                         (block && is_pointer && target_size > node_end(block) - link->value))
            return -1;
        confirmed +=
            handle ? is_named_as(types, slot, handle)
                   : block && (!is_pointer ||
                               (target_size &&
                                could_be_block_of(target_size, node_end(block) - link->value)));
    }
    return confirmed;
}

/* Where two types fit equally well, neither is named. */
static const struct structure *best_fit(struct block_types *types, const struct ledger_node *block)
{
    const struct structure *best = NULL;
    int most = 0;
    bool is_tie = false;
    for (uint64_t size = block->size; size && could_be_block_of(size, block->size); size -= 4) {
        FOR_EACH(module, types->modules) {
            structure_list candidates = type_index_sized(*module, size);
            FOR_EACH(candidate, candidates) {
                int count = layout_has_vtable((*candidate)->die)
                                ? -1
                                : agreement(types, *candidate, block->address);
                is_tie = count == most
                             ? is_tie || !best || !text_equal(best->name, (*candidate)->name)
                             : is_tie && count < most;
                best = count > most ? *candidate : best;
                most = count > most ? count : most;
            }
        }
    }
    return is_tie ? NULL : best;
}

/*
 * A demangler and a compiler spell template arguments differently. So if no name is equal, this
 * takes the largest structure with a similar name that fits the block.
 */
static Dwarf_Die find_by_name(struct block_types *types, struct module *module, const char *name,
                              uint64_t address)
{
    const struct ledger_node *block = snapshot_block(types->snapshot, address);
    structure_list candidates = type_index_named(module, name);
    const struct structure *alike = NULL;
    FOR_EACH(candidate, candidates) {
        if (!block || (*candidate)->size > node_end(block) - address)
            continue;
        if (text_equal((*candidate)->name, name))
            return (*candidate)->die;
        if (agreement(types, *candidate, address) >= 0 &&
            (!alike || (*candidate)->size > alike->size))
            alike = *candidate;
    }
    return alike ? alike->die : (Dwarf_Die){0};
}

/* Returns the first template argument, without a trailing star or "const". */
static const char *first_argument(const char *name)
{
    const char *start = strchr(name, '<') + 1, *end = start;
    for (int depth = 0; *end && (depth || (*end != ',' && *end != '>')); end++)
        depth += (*end == '<' || *end == '(') - (*end == '>' || *end == ')');
    char *argument = pool_format("%.*s", (int)(end - start - (end[-1] == '*')), start);
    if (text_ends_with(argument, " const"))
        *strrchr(argument, ' ') = '\0';
    return argument;
}

static const char *class_of(struct block_types *types, struct module *module, uint64_t vtable)
{
    const char **name = (const char **)map_slot(&types->by_vtable, vtable, 0);
    if (!*name) {
        struct holder symbol = symbols_global(module, vtable & FRAME_VALUE_MASK);
        *name = text_starts_with(symbol.by, "vtable for ") ? symbol.by + strlen("vtable for ") : "";
    }
    return *name;
}

static struct block_type identify(struct block_types *types, const struct ledger_node *block)
{
    struct block_type result = {.address = block->address};
    struct module *module = stacks_module(types->snapshot->recording, block->detail);
    const char *name = module ? class_of(types, module, block->detail) : "";
    if (!*name) {
        const struct structure *fit = block->kind == NODE_STRETCH ? NULL : best_fit(types, block);
        return fit ? (struct block_type){block->address, fit->die, fit->name, false} : result;
    }
    result.is_shared = text_starts_with(name, "std::_Sp_counted_") && strchr(name, '<');
    if (result.is_shared)
        result.address = text_starts_with(name, "std::_Sp_counted_ptr_inplace<")
                             ? block->address + SHARED_COUNTS
                             : snapshot_word(types->snapshot, block->address + SHARED_COUNTS);
    result.name = result.is_shared ? first_argument(name) : name;
    result.type = find_by_name(types, module, result.name, result.address);
    /* If the class is too small for the block, the vtable may be that of a first member. */
    const struct structure *outer =
        !result.is_shared && result.type.addr &&
                !could_be_block_of(layout_size(result.type), block->size)
            ? best_fit(types, block)
            : NULL;
    if (outer)
        return (struct block_type){block->address, outer->die, outer->name, false};
    return result.address ? result : (struct block_type){.address = block->address};
}

const struct block_type *block_type_of(struct block_types *types, const struct ledger_node *block)
{
    struct block_type *known = map_value(&types->by_block, block->address, 0, sizeof *known);
    if (!known->address)
        *known = identify(types, block);
    return known;
}
