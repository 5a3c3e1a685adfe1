#include "symbols/code/operands.h"

#include <gelf.h>
#include <string.h>

enum {
    BYTES_AROUND = 64,
    LONGEST_MOVE = 8,
    /*
     * How many bytes before the return address the argument may be loaded. That leaves room for a
     * test for null, a few stores and the call itself.
     */
    BYTES_AFTER_ARGUMENT = 32,
    WIDE_PREFIX = 0x48,
    STORE = 0x89,
    LOAD = 0x8b,
    LOAD_ADDRESS = 0x8d,
    /* Registers, numbered as in instructions rather than as in DWARF. */
    RSP = 4,
    RBP = 5,
    RDI = 7,
    NO_REGISTER = 16,
    BETWEEN_REGISTERS = 3,
};

/* A 64-bit mov or lea. */
struct move {
    uint8_t opcode;
    uint8_t named; /* the register operand that every such instruction has */
    uint8_t other; /* the other operand's register, or NO_REGISTER if it is memory */
    unsigned size; /* 0 if the bytes are something else */
    struct operand operand;
};

static struct move decode(const uint8_t *code, uint64_t address)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    if ((code[0] & 0xf8) != WIDE_PREFIX ||
        (code[1] != STORE && code[1] != LOAD && code[1] != LOAD_ADDRESS))
        return (struct move){0};
    unsigned mode = code[2] >> 6, base = code[2] & 7U, high_base = (code[0] & 1U) << 3;
    struct move move = {code[1], (uint8_t)((code[2] >> 3 & 7) | (code[0] & 4) << 1), NO_REGISTER,
                        .size = 3};
    if (mode == BETWEEN_REGISTERS) {
        move.other = (uint8_t)(base | high_base);
        return move;
    }
    bool is_relative = !mode && base == RBP;
    if (base == RSP) {
        move.operand.has_index = ((code[3] >> 3 & 7) | (code[0] & 2) << 2) != RSP;
        base = code[move.size++] & 7U;
    }
    bool has_no_base = !mode && base == RBP;
    if (mode == 1) {
        move.operand.offset = (int)(int8_t)code[move.size++];
    } else if (mode || has_no_base) {
        int32_t offset;
        memcpy(&offset, code + move.size, sizeof offset);
        move.size += sizeof offset;
        move.operand.offset = offset + (is_relative ? (int64_t)(address + move.size) : 0);
    }
    move.operand.base = has_no_base ? BASE_IS_MODULE : dwarf_numbers[base | high_base];
    return move;
}

/*
 * Traces the call's first argument backwards. `carrier` is the register that holds it after this
 * move. Returns the register that held it before, or NO_REGISTER.
 */
static unsigned trace_argument(struct move *move, unsigned carrier)
{
    if (move->opcode == STORE)
        return move->other == carrier ? move->named : carrier;
    if (move->named != carrier)
        return carrier;
    move->operand.is_argument = move->opcode == LOAD;
    return move->other;
}

operand_list operands_near(struct module *module, uint64_t return_address)
{
    operand_list operands = {0};
    Dwarf_Die scopes[MAX_INLINED];
    uint64_t start = return_address - BYTES_AROUND, end = return_address + BYTES_AROUND;
    const uint8_t *code = binary_x86_code(symbols_binary(module), start, end + LONGEST_MOVE);
    if (!code || !symbols_scopes(module, return_address - 1, scopes))
        return operands;
    unsigned carrier = RDI;
    for (uint64_t at = end; at-- > start;) {
        struct move move = decode(code + (at - start), at);
        if (!move.size || dwarf_haspc(scopes, at) != 1)
            continue;
        move.operand.is_store = move.opcode == STORE;
        move.operand.is_after_call = at >= return_address;
        if (!move.operand.is_after_call && carrier != NO_REGISTER &&
            return_address - at <= BYTES_AFTER_ARGUMENT)
            carrier = trace_argument(&move, carrier);
        if (move.other == NO_REGISTER)
            APPEND(operands, move.operand);
    }
    return operands;
}
