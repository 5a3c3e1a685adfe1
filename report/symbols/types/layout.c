#include "symbols/types/layout.h"

#include "base/text.h"
#include "symbols/foreign.h"

#include <ctype.h>
#include <dwarf.h>

enum {
    MAX_NESTING = 64,
    WORD = 8,
};

/* These names are reserved to the standard library, so no class of a program has them. */
static const struct container {
    const char *prefix;
    enum slot_kind kind;
    unsigned element_argument;
    uint64_t link_size;
} containers[] = {
    {"_Vector_base<", SLOT_VECTOR, 0, 0}, {"_Deque_base<", SLOT_DEQUE, 0, 0},
    {"_List_base<", SLOT_NODE, 0, 16},    {"_Fwd_list_base<", SLOT_NODE, 0, 8},
    {"_Rb_tree<", SLOT_NODE, 1, 32},      {"_Hashtable<", SLOT_BUCKETS, 1, 8},
};

static Dwarf_Die type_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type = {0};
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type)
               ? type
               : (Dwarf_Die){0};
}

Dwarf_Die layout_plain(Dwarf_Die type)
{
    return type.addr && dwarf_peel_type(&type, &type) == 0 ? type_index_complete(type)
                                                           : (Dwarf_Die){0};
}

uint64_t layout_size(Dwarf_Die type)
{
    Dwarf_Word size = 0;
    type = layout_plain(type);
    return type.addr && dwarf_aggregate_size(&type, &size) == 0 ? size : 0;
}

bool layout_has_vtable(Dwarf_Die type)
{
    type = layout_plain(type);
    return type.addr && dwarf_hasattr(&type, DW_AT_containing_type);
}

static Dwarf_Die template_argument(Dwarf_Die *type, unsigned index)
{
    Dwarf_Die die;
    for (int status = dwarf_child(type, &die); status == 0; status = dwarf_siblingof(&die, &die))
        if (dwarf_tag(&die) == DW_TAG_template_type_parameter && index-- == 0)
            return layout_plain(type_of(&die));
    return (Dwarf_Die){0};
}

/* A destructor that the compiler wrote does not count, since it releases nothing by itself. */
static bool has_own_destructor(Dwarf_Die *type)
{
    Dwarf_Die die;
    for (int status = dwarf_child(type, &die); status == 0; status = dwarf_siblingof(&die, &die))
        if (dwarf_tag(&die) == DW_TAG_subprogram && text_starts_with(dwarf_diename(&die), "~"))
            return !dwarf_hasattr(&die, DW_AT_artificial) && !dwarf_hasattr(&die, DW_AT_defaulted);
    return false;
}

static bool is_reserved(const char *name)
{
    return !name || (name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1])));
}

static bool is_in_vendors_header(Dwarf_Die *type)
{
    struct frame frame = {.file = dwarf_decl_file(type)};
    foreign_classify(&frame);
    return frame.is_foreign;
}

static struct slot in_container(const struct container *container, Dwarf_Die *type, uint64_t offset)
{
    struct slot slot = {container->kind, "", template_argument(type, container->element_argument),
                        .within = offset, .link_size = container->link_size};
    slot.is_in_map =
        container->element_argument && template_argument(type, 0).addr != slot.target.addr;
    if (slot.kind == SLOT_VECTOR && offset)
        slot.kind = SLOT_WEAK;
    if (slot.kind == SLOT_BUCKETS && offset)
        slot.kind = SLOT_NODE;
    return slot;
}

/* Boost's pointers and libc++'s have the same names and the same first word as libstdc++'s. */
static enum slot_kind pointer_kind(const char *name, uint64_t offset, enum slot_kind inner)
{
    if (inner != SLOT_RAW && inner != SLOT_UNIQUE && inner != SLOT_SHARED)
        return inner;
    if (text_starts_with(name, "weak_ptr<"))
        return SLOT_WEAK;
    if (text_starts_with(name, "shared_ptr<"))
        return offset ? SLOT_WEAK : SLOT_SHARED;
    return text_starts_with(name, "unique_ptr<") ? SLOT_UNIQUE : inner;
}

static struct slot descend(Dwarf_Die type, uint64_t offset, unsigned nesting);

static struct slot in_member(Dwarf_Die *member, uint64_t offset, unsigned nesting)
{
    Dwarf_Attribute attribute;
    Dwarf_Word start = 0;
    int tag = dwarf_tag(member);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(member, DW_AT_declaration) || dwarf_hasattr(member, DW_AT_bit_size) ||
        (dwarf_attr(member, DW_AT_data_member_location, &attribute) &&
         dwarf_formudata(&attribute, &start) != 0) ||
        start > offset)
        return (struct slot){.kind = SLOT_OTHER};
    /* An array at the end of a C structure may have no size. */
    uint64_t size = layout_size(type_of(member));
    return size && offset - start >= size ? (struct slot){.kind = SLOT_OTHER}
                                          : descend(type_of(member), offset - start, nesting);
}

static struct slot in_structure(Dwarf_Die *type, uint64_t offset, unsigned nesting)
{
    const char *name = dwarf_diename(type);
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (text_starts_with(name, containers[i].prefix))
            return in_container(&containers[i], type, offset);
    Dwarf_Die member;
    for (int status = dwarf_child(type, &member); status == 0;
         status = dwarf_siblingof(&member, &member)) {
        struct slot slot = in_member(&member, offset, nesting);
        if (slot.kind == SLOT_OTHER)
            continue;
        enum slot_kind inner = slot.kind;
        bool is_one_word = dwarf_bytesize(type) == WORD;
        slot.kind = pointer_kind(name, offset, inner);
        slot.has_destructor |= (!*slot.members || is_one_word) && has_own_destructor(type);
        /* A class that is only a pointer and a destructor is a smart pointer. */
        if (slot.kind == SLOT_RAW && slot.has_destructor && is_one_word)
            slot.kind = SLOT_SHARED;
        if (slot.kind == SLOT_WEAK && inner != SLOT_WEAK)
            slot.members = "";
        if (is_reserved(dwarf_diename(&member)))
            return slot;
        /* The one member of a vendor's smart pointer would only make the path longer. */
        if (slot.has_named_member || (slot.kind == inner && !is_one_word) ||
            !is_in_vendors_header(type))
            slot.members = pool_format(".%s%s", dwarf_diename(&member), slot.members);
        slot.has_named_member = true;
        return slot;
    }
    return (struct slot){.kind = SLOT_OTHER};
}

static const char *typedef_names(Dwarf_Die type)
{
    const char *names = "";
    for (int i = 0; type.addr && i < MAX_NESTING; i++, type = type_of(&type))
        if (dwarf_diename(&type))
            names = pool_format("%s %s", names, dwarf_diename(&type));
    return names;
}

static struct slot descend(Dwarf_Die declared, uint64_t offset, unsigned nesting)
{
    Dwarf_Die type = layout_plain(declared);
    struct slot slot = {SLOT_OTHER, .members = ""};
    uint64_t element_size;
    switch (type.addr && ++nesting < MAX_NESTING ? dwarf_tag(&type) : DW_TAG_unspecified_type) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return in_structure(&type, offset, nesting);
    case DW_TAG_array_type:
        element_size = layout_size(type_of(&type));
        if (element_size)
            slot = descend(type_of(&type), offset % element_size, nesting);
        if (slot.kind != SLOT_OTHER)
            slot.members = pool_format("[]%s", slot.members);
        return slot;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        slot.kind = offset ? SLOT_OTHER : SLOT_RAW;
        slot.target = layout_plain(type_of(&type));
        slot.type_names = typedef_names(declared);
        return slot;
    case DW_TAG_base_type:
        slot.kind = !offset && dwarf_bytesize(&type) == WORD ? SLOT_NUMBER : SLOT_OTHER;
        slot.type_names = typedef_names(declared);
        return slot;
    default:
        return slot;
    }
}

struct slot layout_slot(Dwarf_Die type, uint64_t offset)
{
    return descend(type, offset, 0);
}
