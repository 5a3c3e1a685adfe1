#include "diagnose/explain/reach.h"

#include "symbols/code/operands.h"
#include "symbols/types/layout.h"
#include "symbols/types/locals.h"

#include <dwarf.h>

enum {
    /* Further out, a function has too much within reach for that to say anything. */
    NEAR_CALLERS = 4,
    FRAMES_WITH_CODE = 2,
    LARGEST_WRAPPER = 16,
    MOST_TYPEDEFS = 16,
};

static bool is_constant(Dwarf_Die type)
{
    Dwarf_Attribute attribute;
    for (int i = 0; i < MOST_TYPEDEFS && type.addr && dwarf_tag(&type) == DW_TAG_typedef; i++)
        if (!dwarf_formref_die(dwarf_attr_integrate(&type, DW_AT_type, &attribute), &type))
            return false;
    return type.addr && dwarf_tag(&type) == DW_TAG_const_type;
}

static bool is_wrapper(const struct area *area)
{
    return area->is_this && area->size >= sizeof(uint64_t) && area->size <= LARGEST_WRAPPER;
}

static void add_local(struct reach *reach, const struct local *local, uint64_t handle)
{
    const struct variable *variable = &local->variable;
    Dwarf_Die type = layout_plain(variable->type), target = {0};
    Dwarf_Attribute attribute;
    int tag = type.addr ? dwarf_tag(&type) : 0;
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_array_type ||
        tag == DW_TAG_union_type) {
        if (variable->address && !local->is_in_register)
            APPEND(reach->areas, (struct area){variable->address, variable->size, local->caller,
                                               .name = variable->name});
        if (local->value == handle && local->is_in_register)
            APPEND(reach->bare_locals,
                   (struct bare_local){local->key, .caller = local->caller, .is_object = true});
    } else if (local->value == handle) {
        APPEND(reach->bare_locals,
               (struct bare_local){local->key, local->caller, .is_parameter = local->is_parameter});
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
               tag == DW_TAG_rvalue_reference_type) {
        dwarf_formref_die(dwarf_attr_integrate(&type, DW_AT_type, &attribute), &target);
        uint64_t size = layout_size(target);
        struct area area = {local->value, size ? size : 1, local->caller,
                            NULL,         local->is_this,  is_constant(target)};
        if (area.start)
            APPEND(reach->areas, area);
        /* A wrapper's method acts for that wrapper, so the callers further out do not count. */
        if (is_wrapper(&area) && !area.is_constant && area.caller < reach->last_caller)
            reach->last_caller = area.caller;
    }
}

/*
 * Code refers to a global by its address, or by that of a member. The area runs from that address
 * to the end of the global.
 */
static void add_global(struct reach *reach, const struct live_frame *frame, uint64_t bias,
                       uint64_t address, unsigned caller)
{
    const struct variable *global = type_index_variable(frame->module, address - bias);
    if (global)
        APPEND(reach->areas, (struct area){address, global->address + bias + global->size - address,
                                           .caller = caller});
}

static void add_operands(struct reach *reach, const struct live_frame *frames, unsigned frame,
                         const struct ledger_call *call)
{
    uint64_t bias = call->frames[frame].return_address - frames[frame].return_address;
    operand_list operands = operands_near(frames[frame].module, frames[frame].return_address);
    FOR_EACH(operand, operands) {
        uint64_t base = operand->base == BASE_IS_MODULE
                            ? bias
                            : locals_register(frames, frame, call, operand->base);
        bool is_known = base || operand->base == BASE_IS_MODULE;
        if (is_known && !(reach->is_release && operand->is_after_call))
            add_global(reach, &frames[frame], bias, base + (uint64_t)operand->offset, frame);
        uint64_t address = base + (uint64_t)operand->offset;
        if (is_known && operand->is_store && !operand->has_index && !reach->is_release)
            APPEND(reach->stores, address);
        if (frame && operand->is_argument && is_known && !operand->has_index)
            reach->callers_argument = address;
        if (operand->is_argument && !is_known && !operand->has_index && reach->is_release &&
            !reach->loose_offset)
            reach->loose_offset = (uint64_t)operand->offset;
        if (frame || !operand->is_argument)
            continue;
        if (is_known && !operand->has_index)
            reach->argument = address;
        reach->member_offset = (uint64_t)operand->offset;
        bool is_in_frame =
            reach->argument >= frames->stack_pointer && reach->argument < frames->top;
        reach->is_from_slot = !is_in_frame || reach_area_at(reach, reach->argument);
    }
}

struct reach reach_read(struct recording *recording, ledger_ref stack,
                        const struct ledger_call *call, uint64_t handle, bool is_release)
{
    struct reach reach = {.last_caller = NEAR_CALLERS - 1, .is_release = is_release};
    const struct ledger_stack *raw = ledger_get(recording->file, stack, LEDGER_STACK);
    struct live_frame frames[CALL_FRAMES];
    unsigned count = 0;
    for (; raw && call && count < raw->depth && count + 1 < CALL_FRAMES &&
           call->frames[count + 1].return_address;
         count++)
        frames[count] = (struct live_frame){
            stacks_module(recording, raw->frames[count]), raw->frames[count] & FRAME_VALUE_MASK,
            call->frames[count].stack_pointer, call->frames[count + 1].stack_pointer};
    if (!count)
        return reach;
    reach.stack_start = frames[0].stack_pointer;
    reach.stack_end = frames[count - 1].top;
    local_list locals = locals_during(frames, count, call);
    FOR_EACH(local, locals)
        add_local(&reach, local, handle);
    for (unsigned i = 0; i < count && i < FRAMES_WITH_CODE; i++)
        if (frames[i].module)
            add_operands(&reach, frames, i, call);
    /* A wrapper's retain is for that wrapper, whatever else the code around it writes. */
    FOR_EACH(area, reach.areas)
        if (is_wrapper(area) && !area->is_constant && area->caller == reach.last_caller)
            reach.stores.count = 0;
    /*
     * If a tail call made the call, that function's frame is gone. The variables that were read
     * belong to its callers.
     */
    const struct stack *resolved = stack_resolve(recording, stack);
    if (resolved && resolved->frames[0]->is_tail_call) {
        FOR_EACH(area, reach.areas)
            area->caller++;
        APPEND(reach.bare_locals, (struct bare_local){.is_parameter = true});
    }
    return reach;
}

static bool covers(const struct area *area, uint64_t address)
{
    return address - area->start < area->size;
}

static enum closeness closeness_to(const struct reach *reach, const struct area *area,
                                   const struct ledger_slot *slot)
{
    if (covers(area, slot_address(slot)))
        return slot_address(slot) == area->start + reach->member_offset ? AT_MEMBER : WITHIN_AREA;
    for (size_t i = 0; i < SLOT_LEADS && slot->leads[i]; i++)
        if (covers(area, slot->leads[i]))
            return THROUGH_POINTER;
    return area->start >= slot->block && area->start < slot->block_end ? THROUGH_POINTER
                                                                       : OUT_OF_REACH;
}

bool contact_is_nearer(struct contact left, struct contact right)
{
    if (!left.closeness || !right.closeness || left.caller == right.caller)
        return left.closeness > right.closeness;
    return left.caller < right.caller;
}

static struct contact contact_by_areas(const struct reach *reach, const struct ledger_slot *slot)
{
    struct contact best = {0};
    bool is_in_wrapper = false, is_constant = false;
    FOR_EACH(area, reach->areas) {
        struct contact contact = {closeness_to(reach, area, slot), .caller = area->caller};
        if (area->caller > reach->last_caller || !contact.closeness)
            continue;
        if (!best.closeness || contact.caller < best.caller)
            is_constant = area->is_constant && !area->is_this;
        else if (contact.caller == best.caller)
            is_constant &= area->is_constant;
        best = contact_is_nearer(contact, best) ? contact : best;
        is_in_wrapper |= is_wrapper(area) && !area->is_constant && contact.closeness >= WITHIN_AREA;
    }
    return (struct contact){best.closeness, best.caller, is_in_wrapper,
                            .is_constant = is_constant && !is_in_wrapper};
}

static bool has_own_copy(const struct reach *reach)
{
    FOR_EACH(local, reach->bare_locals)
        if (!local->caller && !local->is_parameter)
            return true;
    return false;
}

struct contact reach_contact(const struct reach *reach, const struct ledger_slot *slot)
{
    struct contact contact = contact_by_areas(reach, slot);
    bool is_operand = reach->is_release && reach->argument == slot_address(slot);
    FOR_EACH(store, reach->stores)
        is_operand |= *store == slot_address(slot);
    if (is_operand)
        return (struct contact){IN_INSTRUCTION, .is_in_wrapper = contact.is_in_wrapper};
    if (!contact.closeness && reach->loose_offset && slot->block &&
        slot_address(slot) - slot->block == reach->loose_offset && !has_own_copy(reach))
        return (struct contact){AT_MEMBER, NEAR_CALLERS, .is_passed_on = true};
    if (reach->is_release && reach->is_from_slot)
        return contact;
    if (reach->is_release && reach->callers_argument == slot_address(slot) &&
        !has_own_copy(reach) && !(contact.closeness && !contact.caller) && !contact.is_in_wrapper)
        return (struct contact){IN_INSTRUCTION, 1, .is_passed_on = true};
    FOR_EACH(local, reach->bare_locals) {
        if (local->key == slot_address(slot) && local->caller <= reach->last_caller &&
            !contact.closeness)
            return (struct contact){IN_BARE_LOCAL, .caller = local->caller};
        if (local->is_object)
            continue;
        contact.is_passed_on |= local->caller < contact.caller;
        contact.is_shadowed |= local->caller == contact.caller ||
                               (local->caller < contact.caller && !local->is_parameter);
    }
    /* A reference is seldom released from an object that the caller has only as const. */
    contact.is_shadowed |= contact.is_constant && contact.caller;
    contact.is_shadowed &= !contact.is_in_wrapper;
    return contact;
}

const struct area *reach_area_at(const struct reach *reach, uint64_t address)
{
    const struct area *found = NULL;
    FOR_EACH(area, reach->areas)
        if (covers(area, address) && (!found || area->name))
            found = area;
    return found;
}
