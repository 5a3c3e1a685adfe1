#include "symbols/objects.h"

#include <dwarf.h>

/* x86-64's registers, in DWARF's numbering. */
enum {
    RBX = 3,
    RBP = 6,
    RSP = 7,
    R12 = 12,
    R15 = 15,
};

struct frame_state {
    const struct ledger_pointers *pointers;
    size_t frame;
    uint64_t address;
    Dwarf_Die *function;
};

/* This function and those below return 0 for a value that is not known. */
static uint64_t frame_top(const struct frame_state *machine)
{
    uint32_t end = machine->pointers->frame_ends[machine->frame];
    return end ? machine->pointers->stack_pointer + end : 0;
}

static uint64_t register_value(const struct frame_state *machine, uint64_t number)
{
    const struct ledger_pointers *pointers = machine->pointers;
    if (number == RSP)
        return pointers->stack_pointer +
               (machine->frame ? pointers->frame_ends[machine->frame - 1] : 0);
    if (machine->frame)
        return 0;
    return number == RBX                    ? pointers->registers[0]
           : number == RBP                  ? pointers->registers[1]
           : number >= R12 && number <= R15 ? pointers->registers[number - R12 + 2]
                                            : 0;
}

static uint64_t stored_at(const struct frame_state *machine, uint64_t address)
{
    uint64_t word = (address - machine->pointers->stack_pointer) / sizeof address;
    return word < machine->pointers->head.tag ? machine->pointers->words[word] : 0;
}

static size_t expression_of(const struct frame_state *machine, Dwarf_Die *die, unsigned name,
                            Dwarf_Op **operations)
{
    Dwarf_Attribute attribute;
    size_t count = 0;
    if (!dwarf_attr(die, name, &attribute) ||
        dwarf_getlocation_addr(&attribute, machine->address, operations, &count, 1) != 1)
        return 0;
    return count;
}

static uint64_t frame_base(const struct frame_state *machine)
{
    Dwarf_Op *base;
    if (expression_of(machine, machine->function, DW_AT_frame_base, &base) != 1 ||
        !frame_top(machine))
        return 0;
    /* A frame pointer points at its saved copy, below the return address. */
    return base->atom == DW_OP_call_frame_cfa ? frame_top(machine)
           : base->atom == DW_OP_reg0 + RBP   ? frame_top(machine) - 16
           : base->atom == DW_OP_reg0 + RSP   ? register_value(machine, RSP)
                                              : 0;
}

static uint64_t plus(uint64_t address, uint64_t offset)
{
    return address ? address + offset : 0;
}

static uint64_t evaluate(const struct frame_state *machine, const Dwarf_Op *operations,
                         size_t count)
{
    uint64_t value = 0;
    for (const Dwarf_Op *step = operations; step < operations + count; step++) {
        if (step->atom >= DW_OP_reg0 && step->atom <= DW_OP_reg31)
            return register_value(machine, step->atom - (uint64_t)DW_OP_reg0);
        if (step->atom == DW_OP_stack_value)
            return value;
        /*
         * The object lives in registers and has no address. A hash of its variable and of this
         * frame's position stands in for one.
         */
        if (step->atom == DW_OP_implicit_pointer || step->atom == DW_OP_GNU_implicit_pointer)
            return hash_number(hash_number(frame_top(machine), step->number), step->number2);
        if (step == operations && step->atom == DW_OP_fbreg)
            value = plus(frame_base(machine), step->number);
        else if (step == operations && step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31)
            value = plus(register_value(machine, step->atom - (uint64_t)DW_OP_breg0), step->number);
        else if (step->atom == DW_OP_plus_uconst)
            value = plus(value, step->number);
        else if (step->atom == DW_OP_deref)
            value = stored_at(machine, value);
        else
            return 0;
    }
    return stored_at(machine, value);
}

static bool find_this(Dwarf_Die *scope, Dwarf_Die *parameter)
{
    for (int status = dwarf_child(scope, parameter); status == 0;
         status = dwarf_siblingof(parameter, parameter))
        if (dwarf_tag(parameter) == DW_TAG_formal_parameter &&
            dwarf_hasattr_integrate(parameter, DW_AT_artificial))
            return true;
    return false;
}

enum object_answer objects_find(struct module *module, uint64_t return_address,
                                const struct ledger_pointers *pointers, size_t frame,
                                uint64_t *object)
{
    Dwarf_Die scopes[MAX_INLINED], parameter;
    struct frame_state machine = {pointers, frame, return_address - 1, scopes};
    size_t count = symbols_scopes(module, machine.address, scopes);
    if (!count)
        return OBJECT_UNKNOWN;
    while (count--) {
        Dwarf_Op *location;
        if (find_this(&scopes[count], &parameter)) {
            size_t length = expression_of(&machine, &parameter, DW_AT_location, &location);
            *object = length ? evaluate(&machine, location, length) : 0;
            return *object ? OBJECT_FOUND : OBJECT_UNKNOWN;
        }
        if (dwarf_hasattr_integrate(&scopes[count], DW_AT_object_pointer))
            return OBJECT_UNKNOWN;
    }
    return OBJECT_NONE;
}

uint64_t objects_size(struct module *module, uint64_t return_address)
{
    Dwarf_Die scopes[MAX_INLINED], die;
    size_t count = symbols_scopes(module, return_address - 1, scopes);
    while (count && !find_this(&scopes[count - 1], &die))
        count--;
    /* Follow two types: from the parameter to its pointer type, and from that to the class. */
    for (int step = 0; count && step < 2; step++) {
        Dwarf_Attribute type;
        if (!dwarf_attr_integrate(&die, DW_AT_type, &type) || !dwarf_formref_die(&type, &die) ||
            dwarf_peel_type(&die, &die) != 0)
            return 0;
    }
    Dwarf_Word size;
    return count && dwarf_aggregate_size(&die, &size) == 0 ? size : 0;
}
