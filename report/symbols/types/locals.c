#include "symbols/types/locals.h"

#include "symbols/types/layout.h"

#include <dwarf.h>

/*
 * x86-64's registers, in DWARF's numbering. On aarch64, no variable is in a register with one of
 * these numbers during a call.
 */
enum {
    RBX = 3,
    RDI = 5,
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
    local_list *found;
    const struct ledger_call *call; /* NULL if no values are known */
};

/*
 * The address at which the recorder's entry code pushed a register. This function and those below
 * return 0 for what is not known.
 */
static uint64_t saved_at_entry(uint64_t stack_pointer, uint64_t number)
{
    return number == RBP                    ? stack_pointer - 16
           : number == RBX                  ? stack_pointer - 24
           : number >= R12 && number <= R15 ? stack_pointer - 64 + 8 * (number - R12)
                                            : 0;
}

/*
 * The address of a register's value for search->frame. The nearest inner frame that saved the
 * register has it, or else the recorder's entry code does.
 */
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

static uint64_t stored_at(const struct search *search, uint64_t address)
{
    uint64_t word = search->call ? (address - search->call->start) / sizeof address : CALL_WORDS;
    return word < CALL_WORDS ? search->call->words[word] : 0;
}

static uint64_t held_in(const struct search *search, uint64_t number)
{
    return number == RSP ? search->frame->stack_pointer
                         : stored_at(search, saved_at(search, number));
}

static uint64_t frame_base(const struct search *search)
{
    const Dwarf_Op *base = only_operation(search, search->function, DW_AT_frame_base);
    return !base ? 0
           : base->atom == DW_OP_call_frame_cfa
               ? search->frame->top
               : register_value(search->frame, base->atom - (uint64_t)DW_OP_reg0);
}

static uint64_t plus(uint64_t address, uint64_t offset)
{
    return address ? address + offset : 0;
}

/*
 * A key has the top bit set, which no address has. Its low 16 bits are clear, so that the offset of
 * a member can be added.
 */
static uint64_t key_of(const struct search *search, Dwarf_Die *variable)
{
    int line = 0;
    dwarf_decl_line(variable, &line);
    uint64_t hash = hash_number(hash_number(search->frame->top, (uintptr_t)dwarf_diename(variable)),
                                (uint64_t)line);
    return hash << 16 | UINT64_C(1) << 63;
}

static void locate(const struct search *search, Dwarf_Attribute *location, const Dwarf_Op *steps,
                   size_t count, struct local *local)
{
    uint64_t top = 0;
    Dwarf_Die target;
    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        if (count == 1 && step->atom >= DW_OP_reg0 && step->atom <= DW_OP_reg31) {
            bool is_argument = search->call && search->frame == search->innermost &&
                               step->atom == DW_OP_reg0 + RDI;
            top = is_argument ? search->call->start
                              : saved_at(search, step->atom - (uint64_t)DW_OP_reg0);
            local->is_in_register = true;
        } else if (step == steps && step->atom == DW_OP_fbreg) {
            top = plus(frame_base(search), step->number);
        } else if (step == steps && step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31) {
            top = plus(held_in(search, step->atom - (uint64_t)DW_OP_breg0), step->number);
        } else if (step->atom == DW_OP_plus_uconst) {
            top = plus(top, step->number);
        } else if (step->atom == DW_OP_deref) {
            top = stored_at(search, top);
        } else {
            bool is_implicit =
                step->atom == DW_OP_implicit_pointer || step->atom == DW_OP_GNU_implicit_pointer;
            if (is_implicit && dwarf_getlocation_die(location, step, &target) == 0)
                local->value = key_of(search, &target) + step->number2;
            else if (step->atom == DW_OP_stack_value)
                local->value = top;
            local->is_in_register = true;
            return;
        }
    }
    local->variable.address = top;
    local->value = stored_at(search, top);
}

static void add_pieces(const struct search *search, Dwarf_Die *die, struct local whole)
{
    Dwarf_Attribute location;
    Dwarf_Op *steps = NULL;
    size_t count = 0, first = 0;
    if (!dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation_addr(&location, search->frame->return_address - 1, &steps, &count, 1) !=
            1)
        count = 0;
    whole.key = key_of(search, die);
    for (size_t i = 0; i < count; i++) {
        if (steps[i].atom != DW_OP_piece)
            continue;
        struct local piece = whole;
        piece.variable.size = steps[i].number;
        piece.is_piece = true;
        locate(search, &location, steps + first, i - first, &piece);
        APPEND(*search->found, piece);
        whole.key += steps[i].number;
        first = i + 1;
    }
    if (first)
        return;
    locate(search, &location, steps, count, &whole);
    APPEND(*search->found, whole);
}

/*
 * `depth` is how many levels of inlining lie above this scope. Returns the depth of the innermost
 * function that was running.
 */
static unsigned add_scope(const struct search *search, Dwarf_Die *scope, const char *function,
                          unsigned depth, unsigned nesting)
{
    Dwarf_Die die;
    unsigned deepest = depth;
    for (int status = dwarf_child(scope, &die); status == 0 && nesting < MAX_NESTING;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        Dwarf_Attribute attribute;
        struct local local = {{dwarf_diename(&die), .function = function}, .caller = depth};
        struct variable *variable = &local.variable;
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(&die, search->frame->return_address - 1) == 1) {
            unsigned reached = add_scope(search, &die, variable->name ? variable->name : function,
                                         depth + (tag == DW_TAG_inlined_subroutine), nesting + 1);
            deepest = reached > deepest ? reached : deepest;
        }
        if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) || !variable->name ||
            !dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &variable->type))
            continue;
        local.is_parameter = tag == DW_TAG_formal_parameter;
        local.is_this = local.is_parameter && dwarf_hasattr_integrate(&die, DW_AT_artificial);
        variable->size = layout_size(variable->type);
        add_pieces(search, &die, local);
    }
    return deepest;
}

/*
 * Adds the frame's locals, with `caller` counted from the frame's innermost function. Returns how
 * many functions run in the frame, inlined ones included.
 */
static unsigned add_frame(struct search search)
{
    Dwarf_Die scopes[MAX_INLINED];
    const struct live_frame *frame = search.frame;
    if (!frame->module || !symbols_scopes(frame->module, frame->return_address - 1, scopes))
        return 1;
    /* Called only to read the module's types, so that declared types get their definitions. */
    type_index_sized(frame->module, 0);
    search.function = scopes;
    size_t first = search.found->count;
    unsigned deepest = add_scope(&search, scopes, dwarf_diename(scopes), 0, 0);
    for (size_t i = first; i < search.found->count; i++)
        search.found->items[i].caller = deepest - search.found->items[i].caller;
    return deepest + 1;
}

variable_list locals_of(const struct live_frame *frames, size_t count)
{
    local_list all = {0};
    while (count--)
        add_frame((struct search){frames, &frames[count], .found = &all});
    variable_list found = {0};
    FOR_EACH(local, all)
        if (local->variable.address && local->variable.size && !local->is_piece)
            APPEND(found, local->variable);
    return found;
}

local_list locals_during(const struct live_frame *frames, size_t count,
                         const struct ledger_call *call)
{
    local_list found = {0};
    unsigned inner = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = found.count;
        unsigned functions = add_frame((struct search){frames, &frames[i], NULL, &found, call});
        for (; first < found.count; first++)
            found.items[first].caller += inner;
        inner += functions;
    }
    return found;
}

uint64_t locals_register(const struct live_frame *frames, size_t frame,
                         const struct ledger_call *call, uint64_t number)
{
    return held_in(&(struct search){frames, &frames[frame], .call = call}, number);
}
