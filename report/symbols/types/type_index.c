#include "symbols/types/type_index.h"

#include "base/text.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 128
};

struct type_index {
    LIST(struct variable) variables; /* sorted by address */
    struct map_entry *by_stem;
    struct map_entry *by_size;
    struct map_entry *known;
};

struct scope {
    const char *prefix;
    const char *function;
    unsigned nesting;
};

static struct pool lasting;
static struct map_entry *indexes;     /* by module */
static struct map_entry *names;       /* qualified names, by the address of a DWARF entry */
static struct map_entry *definitions; /* by the hash of such a name */

const char *type_name_stem(const char *name)
{
    const char *start = name, *end = NULL;
    int depth = 0;
    for (const char *c = name; *c; c++) {
        if (*c == '<' && !depth++)
            end = c;
        depth -= *c == '>';
        if (*c == ':' && !depth) {
            start = c + 1;
            end = NULL;
        }
    }
    return pool_format("%.*s", (int)(end ? (size_t)(end - start) : strlen(start)), start);
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *result)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), result);
}

static const char **name_of(const Dwarf_Die *die)
{
    return (const char **)map_slot(&names, (uintptr_t)die->addr, 0);
}

static void add_structure(struct type_index *index, Dwarf_Die *die, const char *name)
{
    *name_of(die) = name;
    int size = dwarf_bytesize(die);
    if (size <= 0 || dwarf_hasattr(die, DW_AT_declaration) ||
        !map_add(&index->known, hash_text(0, name), (uint64_t)size))
        return;
    struct structure *structure = pool_allocate(1, sizeof *structure);
    *structure = (struct structure){name, *die, (uint64_t)size};
    void **definition = map_slot(&definitions, hash_text(0, name), 0);
    *definition = *definition ? *definition : structure;
    structure_list *list =
        map_value(&index->by_stem, hash_text(0, type_name_stem(name)), 0, sizeof *list);
    APPEND(*list, structure);
    if (*name == '_' || text_starts_with(name, "std::"))
        return;
    list = map_value(&index->by_size, structure->size, 0, sizeof *list);
    APPEND(*list, structure);
}

static void add_variable(struct type_index *index, Dwarf_Die *die, struct scope scope)
{
    Dwarf_Attribute attribute, indexed;
    Dwarf_Op *location;
    Dwarf_Die declaration;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &attribute), &location, &count) != 0 ||
        count != 1 || !dwarf_diename(die))
        return;
    struct variable variable = {.function = scope.function, .address = location->number};
    bool has_address = location->atom == DW_OP_addr ||
                       ((location->atom == DW_OP_addrx || location->atom == DW_OP_GNU_addr_index) &&
                        dwarf_getlocation_attr(&attribute, location, &indexed) == 0 &&
                        dwarf_formaddr(&indexed, &variable.address) == 0);
    if (!has_address || !follow(die, DW_AT_type, &variable.type))
        return;
    variable.name = follow(die, DW_AT_specification, &declaration) ? *name_of(&declaration) : NULL;
    if (!variable.name)
        variable.name = pool_format("%s%s", scope.prefix, dwarf_diename(die));
    APPEND(index->variables, variable);
}

static void add_children(struct type_index *index, Dwarf_Die *parent, struct scope scope);

static void add_entry(struct type_index *index, Dwarf_Die *die, struct scope scope)
{
    const char *name = dwarf_diename(die);
    const char *whole = NULL;
    Dwarf_Die other;
    switch (dwarf_tag(die)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        whole = follow(die, DW_AT_specification, &other) ? *name_of(&other) : NULL;
        whole = whole || !name ? whole : pool_format("%s%s", scope.prefix, name);
        if (whole)
            add_structure(index, die, whole);
        scope.prefix = whole ? pool_format("%s::", whole) : scope.prefix;
        break;
    case DW_TAG_typedef:
        if (name && follow(die, DW_AT_type, &other) && !dwarf_diename(&other) &&
            dwarf_tag(&other) == DW_TAG_structure_type)
            add_structure(index, &other, pool_format("%s%s", scope.prefix, name));
        return;
    case DW_TAG_namespace:
        scope.prefix = name ? pool_format("%s%s::", scope.prefix, name) : scope.prefix;
        break;
    case DW_TAG_subprogram:
        if (dwarf_hasattr(die, DW_AT_declaration))
            return;
        scope = (struct scope){"", name, scope.nesting};
        break;
    case DW_TAG_member:
    case DW_TAG_variable:
        if (name && dwarf_hasattr(die, DW_AT_declaration))
            *name_of(die) = pool_format("%s%s", scope.prefix, name);
        add_variable(index, die, scope);
        return;
    case DW_TAG_lexical_block:
        break;
    default:
        return;
    }
    add_children(index, die, scope);
}

static void add_children(struct type_index *index, Dwarf_Die *parent, struct scope scope)
{
    Dwarf_Die die;
    if (++scope.nesting == MAX_NESTING)
        return;
    for (int status = dwarf_child(parent, &die); status == 0; status = dwarf_siblingof(&die, &die))
        add_entry(index, &die, scope);
}

static int compare_addresses(const void *left, const void *right)
{
    return ORDER(((const struct variable *)left)->address,
                 ((const struct variable *)right)->address);
}

/* The caller must have switched to the pool `lasting`. */
static struct type_index *index_of(struct module *module)
{
    Dwarf *dwarf = symbols_binary(module)->dwarf;
    struct type_index **slot = (struct type_index **)map_slot(&indexes, (uintptr_t)dwarf, 0);
    if (*slot)
        return *slot;
    struct type_index *index = *slot = pool_allocate(1, sizeof *index);
    Dwarf_Die die, split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0;)
        add_children(index, type == DW_UT_skeleton && split.addr ? &split : &die,
                     (struct scope){.prefix = ""});
    SORT(index->variables, compare_addresses);
    return index;
}

const struct variable *type_index_variable(struct module *module, uint64_t address)
{
    struct pool *outer = pool_use(&lasting);
    const struct type_index *index = index_of(module);
    pool_use(outer);
    size_t low = 0, high = index->variables.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (index->variables.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct variable *variable = low ? &index->variables.items[low - 1] : NULL;
    Dwarf_Die type;
    if (variable && !variable->size && dwarf_peel_type(&variable->type, &type) == 0) {
        type = type_index_complete(type);
        dwarf_aggregate_size(&type, &variable->size);
    }
    return variable && address - variable->address < variable->size ? variable : NULL;
}

structure_list type_index_named(struct module *module, const char *name)
{
    uint64_t key = hash_text(0, type_name_stem(name));
    struct pool *outer = pool_use(&lasting);
    structure_list *list = map_value(&index_of(module)->by_stem, key, 0, sizeof *list);
    pool_use(outer);
    return *list;
}

structure_list type_index_sized(struct module *module, uint64_t size)
{
    struct pool *outer = pool_use(&lasting);
    structure_list *list = map_value(&index_of(module)->by_size, size, 0, sizeof *list);
    pool_use(outer);
    return *list;
}

const char *type_index_name(Dwarf_Die type)
{
    struct pool *outer = pool_use(&lasting);
    const char *name = *name_of(&type);
    pool_use(outer);
    return name ? name : dwarf_diename(&type);
}

Dwarf_Die type_index_complete(Dwarf_Die type)
{
    const char *name = dwarf_hasattr(&type, DW_AT_declaration) ? type_index_name(type) : NULL;
    struct pool *outer = pool_use(&lasting);
    const struct structure *whole = name ? *map_slot(&definitions, hash_text(0, name), 0) : NULL;
    pool_use(outer);
    return whole ? whole->die : type;
}
