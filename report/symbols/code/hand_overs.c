#include "symbols/code/hand_overs.h"

#include "symbols/stacks.h"
#include "symbols/symbols.h"

#include <gelf.h>
#include <string.h>

/* x86-64's "lea OFFSET(%rip), REGISTER": a prefix, the opcode, the operands and a 32-bit offset. */
enum {
    LEA_SIZE = 7,
    LEA_PREFIX_MASK = 0xf8,
    LEA_PREFIX = 0x48,
    LEA_OPCODE = 0x8d,
    LEA_OPERANDS_MASK = 0xc7,
    LEA_OPERANDS = 0x05,
};

struct function {
    struct module *module;
    uint64_t tag; /* the bits of a ledger's frame that hold the module's number */
    Dwarf_Addr start;
    Dwarf_Addr end;
};

static bool find_users_function(struct recording *recording, uint64_t frame,
                                struct function *function)
{
    uint64_t address = frame & FRAME_VALUE_MASK;
    *function = (struct function){stacks_module(recording, frame), .tag = frame - address};
    if (!function->module)
        return false;
    struct frames frames = symbols_resolve(function->module, address);
    Dwarf_Die scopes[MAX_INLINED];
    Dwarf_Addr base;
    return !frames.items[frames.count - 1].is_foreign &&
           symbols_scopes(function->module, address - 1, scopes) &&
           dwarf_ranges(scopes, 0, &base, &function->start, &function->end) > 0;
}

/*
 * Scans the function's bytes for lea. A false match is harmless, unless its target happens to be
 * the very function that is asked about.
 */
static void add_taken(const struct function *function, struct map_entry **taken)
{
    const uint8_t *code =
        binary_x86_code(symbols_binary(function->module), function->start, function->end);
    for (uint64_t at = 0; code && at + LEA_SIZE <= function->end - function->start; at++) {
        if ((code[at] & LEA_PREFIX_MASK) != LEA_PREFIX || code[at + 1] != LEA_OPCODE ||
            (code[at + 2] & LEA_OPERANDS_MASK) != LEA_OPERANDS)
            continue;
        int32_t offset;
        memcpy(&offset, code + at + LEA_SIZE - sizeof offset, sizeof offset);
        uint64_t target = function->start + at + LEA_SIZE + (uint64_t)(int64_t)offset;
        Dwarf_Die scopes[MAX_INLINED];
        if (!symbols_scopes(function->module, target, scopes))
            continue;
        struct frames takers = symbols_resolve(function->module, function->start + at + 1);
        for (size_t i = 0; i < takers.count; i++)
            *map_slot(taken, takers.items[i].routine, function->tag + target) = taken;
    }
}

struct stack_ends hand_overs_read(struct recording *recording, ledger_ref stack,
                                  struct map_entry **taken)
{
    const struct ledger_stack *raw = ledger_get(recording->file, stack, LEDGER_STACK);
    struct stack_ends ends = {0};
    struct function function;
    for (size_t i = 0; raw && i < raw->depth && i < HAND_OVER_FRAMES; i++)
        if (find_users_function(recording, raw->frames[i], &function) &&
            map_add(taken, 0, function.tag + function.start))
            add_taken(&function, taken);
    const struct stack *resolved = stack_resolve(recording, stack);
    for (size_t i = 0; resolved && i < resolved->depth && i < HAND_OVER_FRAMES; i++)
        ends.inner[i] = resolved->frames[i]->routine;
    for (size_t i = raw ? raw->depth : 0; !ends.outermost && i-- > 0;)
        if (find_users_function(recording, raw->frames[i], &function))
            ends.outermost = function.tag + function.start;
    return ends;
}

unsigned hand_overs_nearness(struct map_entry **taken, const struct stack_ends *giver,
                             const struct stack_ends *receiver)
{
    for (unsigned i = 0; receiver->outermost && i < HAND_OVER_FRAMES; i++)
        if (giver->inner[i] && *map_slot(taken, giver->inner[i], receiver->outermost))
            return HAND_OVER_FRAMES - i;
    return 0;
}
