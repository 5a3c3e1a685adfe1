#include "symbols/types/locals.h"

#include "symbols/types/layout.h"

#include <dwarf.h>

/* x86-64's, in DWARF's numbering. On aarch64 no variable is in one of these during a call. */
enum {
    RBX = 3,
    RBP = 6,
    RSP = 7,
    R12 = 12,
    R15 = 15,
    MAX_NESTING = 128,
};

struct search {
    const struct live_frame *innermost;
    const struct live_frame *frame;
    Dwarf_Die *function;
    variable_list *found;
};

/* These return 0 for what is not known. This one is where the recorder's entry code pushed it. */
static uint64_t saved_at_entry(uint64_t stack_pointer, uint64_t number)
{
    return number == RBP                    ? stack_pointer - 16
           : number == RBX                  ? stack_pointer - 24
           : number >= R12 && number <= R15 ? stack_pointer - 64 + 8 * (number - R12)
                                            : 0;
}

/* A register lies where the nearest function that was called from its frame has saved it. */
static uint64_t saved_at(const struct search *search, uint64_t number)
{
    uint64_t at_entry = saved_at_entry(search->innermost->stack_pointer, number);
    for (const struct live_frame *inner = search->frame; at_entry && inner-- > search->innermost;) {
        Dwarf_CFI *table = inner->module ? symbols_unwind_table(inner->module) : NULL;
        Dwarf_Frame *rules;
        Dwarf_Op room[3], *place = NULL;
        size_t count = 0;
        if (!table || dwarf_cfi_addrframe(table, inner->return_address - 1, &rules) != 0)
            return 0;
        dwarf_frame_register(rules, (int)number, room, &place, &count);
        bool is_on_stack = count == 2 && place[1].atom == DW_OP_plus_uconst;
        uint64_t address = is_on_stack ? inner->top + place[1].number : 0;
        free(rules);
        if (count)
            return address;
    }
    return at_entry;
}

static const Dwarf_Op *only_operation(const struct search *search, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count = 0;
    return dwarf_attr(die, name, &attribute) &&
                   dwarf_getlocation_addr(&attribute, search->frame->return_address - 1,
                                          &operations, &count, 1) == 1 &&
                   count == 1
               ? operations
               : NULL;
}

/* A frame pointer points at its saved copy, below the return address. */
static uint64_t register_value(const struct live_frame *frame, uint64_t number)
{
    return number == RSP ? frame->stack_pointer : number == RBP ? frame->top - 16 : 0;
}

static uint64_t address_of(const struct search *search, Dwarf_Die *variable)
{
    const Dwarf_Op *place = only_operation(search, variable, DW_AT_location);
    const Dwarf_Op *base = only_operation(search, search->function, DW_AT_frame_base);
    if (!place || !base)
        return 0;
    if (place->atom >= DW_OP_reg0 && place->atom <= DW_OP_reg31)
        return saved_at(search, place->atom - (uint64_t)DW_OP_reg0);
    uint64_t from = place->atom == DW_OP_breg0 + RSP ? search->frame->stack_pointer
                    : place->atom != DW_OP_fbreg     ? 0
                    : base->atom == DW_OP_call_frame_cfa
                        ? search->frame->top
                        : register_value(search->frame, base->atom - (uint64_t)DW_OP_reg0);
    return from ? from + place->number : 0;
}

static void add_scope(const struct search *search, Dwarf_Die *scope, const char *function,
                      unsigned nesting)
{
    Dwarf_Die die;
    for (int status = dwarf_child(scope, &die); status == 0 && nesting < MAX_NESTING;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        Dwarf_Attribute attribute;
        struct variable variable = {dwarf_diename(&die), .function = function};
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(&die, search->frame->return_address - 1) == 1)
            add_scope(search, &die, variable.name ? variable.name : function, nesting + 1);
        if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) || !variable.name ||
            !dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &variable.type))
            continue;
        variable.address = address_of(search, &die);
        variable.size = layout_size(variable.type);
        if (variable.address && variable.size)
            APPEND(*search->found, variable);
    }
}

variable_list locals_of(const struct live_frame *frames, size_t count)
{
    variable_list found = {0};
    Dwarf_Die scopes[MAX_INLINED];
    while (count--) {
        const struct live_frame *frame = &frames[count];
        if (!frame->module || !symbols_scopes(frame->module, frame->return_address - 1, scopes))
            continue;
        /* This reads the module's types, so that declared ones have their definitions. */
        type_index_sized(frame->module, 0);
        add_scope(&(struct search){frames, frame, scopes, &found}, scopes, dwarf_diename(scopes),
                  0);
    }
    return found;
}
