/* The formats are those of DWARF 5, section 6.4, and the LSB's "Exception Frames". */
#include "stacks/cfi.h"

#include "base/base.h"
#include "base/words.h"

enum {
    MAX_REMEMBERED = 4,

    ENCODING_SIZE_MASK = 0x07,
    ENCODING_SORTED_TABLE = 0x3b, /* 32 bits, counted from the start of .eh_frame_hdr */

    OP_DEREF = 0x06,
    OP_REGISTER_PLUS = 0x70,
};

enum instruction {
    NOP,
    SET_LOCATION,
    ADVANCE_1,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    IN_REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEFINE_TOP,
    DEFINE_TOP_REGISTER,
    DEFINE_TOP_OFFSET,
    DEFINE_TOP_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SIGNED,
    DEFINE_TOP_SIGNED,
    DEFINE_TOP_OFFSET_SIGNED,
    VALUE_OFFSET,
    VALUE_OFFSET_SIGNED,
    VALUE_EXPRESSION,
    TOGGLE_SIGNING = 0x2d,
    ARGUMENTS_SIZE,
    /* These have an operand in their low six bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

struct bytes {
    const uint8_t *at;
    const uint8_t *end;
};

static uint64_t take_fixed(struct bytes *bytes, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size && bytes->at && bytes->at < bytes->end; i++)
        value |= (uint64_t)*bytes->at++ << 8 * i;
    return value;
}

static int64_t take_varying(struct bytes *bytes, bool is_signed)
{
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = take_fixed(bytes, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
    } while ((byte & 0x80) && shift < 63);
    return (int64_t)(is_signed && (byte & 0x40) ? value | UINT64_MAX << shift : value);
}

static uint64_t take_encoded(struct bytes *bytes, uint8_t encoding)
{
    unsigned form = encoding & ENCODING_SIZE_MASK;
    return form == 1 ? (uint64_t)take_varying(bytes, false)
                     : take_fixed(bytes, form == 2   ? 2
                                         : form == 3 ? 4
                                                     : 8);
}

static struct bytes take_block(struct bytes *bytes, uint64_t size)
{
    struct bytes block = *bytes;
    if (size < (uint64_t)(bytes->end - bytes->at))
        block.end = block.at + size;
    bytes->at = block.end;
    return block;
}

static struct bytes take_sized_block(struct bytes *bytes)
{
    return take_block(bytes, (uint64_t)take_varying(bytes, false));
}

static struct bytes bytes_at(const struct elf_image *image, uintptr_t address)
{
    return (struct bytes){(const uint8_t *)address,
                          (const uint8_t *)elf_readable_end(image, address)};
}

static struct bytes entry_at(const struct elf_image *image, uintptr_t address)
{
    struct bytes rest = bytes_at(image, address);
    return take_block(&rest, take_fixed(&rest, 4));
}

struct cfi_index cfi_index_of(const struct elf_image *image)
{
    uintptr_t base = elf_segment_address(image, PT_GNU_EH_FRAME);
    struct bytes header = bytes_at(image, base);
    uint64_t version = take_fixed(&header, 1), encodings = take_fixed(&header, 3);
    if (version != 1 || encodings >> 16 != ENCODING_SORTED_TABLE)
        return (struct cfi_index){0};
    take_encoded(&header, (uint8_t)encodings);
    size_t count = take_encoded(&header, (uint8_t)(encodings >> 8));
    if (count > (size_t)(header.end - header.at) / sizeof(struct cfi_index_entry))
        return (struct cfi_index){0};
    return (struct cfi_index){base, count, (const void *)header.at};
}

/* The entry of the last function that starts at or before the address, or 0. */
static uintptr_t find_entry(const struct elf_image *image, uintptr_t address, uintptr_t *start)
{
    struct cfi_index index = cfi_index_of(image);
    size_t low = 0, high = index.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (index.entries[middle].start <= (intptr_t)(address - index.base))
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    *start = index.base + (uintptr_t)(intptr_t)index.entries[low - 1].start;
    return index.base + (uintptr_t)(intptr_t)index.entries[low - 1].entry;
}

struct cfi_state {
    struct cfi_rule now;
    struct cfi_rule initial;
    struct cfi_rule remembered[MAX_REMEMBERED];
    uint8_t remembered_count;
    uint8_t address_encoding;
    uint8_t return_column;
    bool has_extra_data;
    int64_t code_factor;
    int64_t data_factor;
    int64_t bytes_to_go; /* from the address that the rules now describe to the one asked for */
};

/* Reads the entry that several functions share (the CIE), up to its instructions. */
static bool read_common(struct cfi_state *machine, struct bytes *entry)
{
    uint64_t id = take_fixed(entry, 4), version = take_fixed(entry, 1);
    struct bytes letters = *entry, data = {0};
    while (take_fixed(entry, 1))
        continue;
    machine->code_factor = take_varying(entry, false);
    machine->data_factor = take_varying(entry, true);
    machine->return_column = (uint8_t)take_fixed(entry, 1);
    if (id || (version != 1 && version != 3))
        return false;
    for (uint64_t letter; (letter = take_fixed(&letters, 1));) {
        if (letter == 'z') {
            machine->has_extra_data = true;
            data = take_sized_block(entry);
        } else if (letter == 'R') {
            machine->address_encoding = (uint8_t)take_fixed(&data, 1);
        } else if (letter == 'P') {
            take_encoded(&data, (uint8_t)take_fixed(&data, 1));
        } else if (letter == 'L') {
            take_fixed(&data, 1);
        } else if (letter == 'S') {
            machine->now.is_signal_frame = true;
        } else if (!machine->has_extra_data) {
            return false;
        }
    }
    return true;
}

static uint8_t anchor_of(int64_t number)
{
    return number == REGISTER_STACK_POINTER   ? ANCHOR_STACK_POINTER
           : number == REGISTER_FRAME_POINTER ? ANCHOR_FRAME_POINTER
           : number == REGISTER_BASE_POINTER  ? ANCHOR_BASE_POINTER
                                              : ANCHOR_LOST;
}

static struct cfi_place *place_of(struct cfi_rule *rule, int64_t number)
{
    return number == REGISTER_RETURN_ADDRESS   ? &rule->return_address
           : anchor_of(number) < SAVED_ANCHORS ? &rule->saved[anchor_of(number)]
                                               : NULL;
}

/*
 * Reads only expressions of the form "register plus offset", perhaps followed by a load. Signal
 * frames and realigned frames need those. Any other gives ANCHOR_LOST.
 */
static struct cfi_place take_expression(struct bytes *code, bool *is_loaded)
{
    struct bytes expression = take_sized_block(code);
    uint8_t anchor = anchor_of((int64_t)take_fixed(&expression, 1) - OP_REGISTER_PLUS);
    int32_t offset = (int32_t)take_varying(&expression, true);
    if (is_loaded && (*is_loaded = expression.at < expression.end && *expression.at == OP_DEREF))
        expression.at++;
    return (struct cfi_place){offset, expression.at == expression.end ? anchor : ANCHOR_LOST};
}

static void describe_register(struct cfi_state *machine, enum instruction instruction,
                              int64_t number, struct bytes *code)
{
    struct cfi_place place = {.anchor = ANCHOR_LOST}, *target = place_of(&machine->now, number);
    if (instruction == OFFSET_EXTENDED || instruction == OFFSET_EXTENDED_SIGNED)
        place = (struct cfi_place){
            (int32_t)(take_varying(code, instruction != OFFSET_EXTENDED) * machine->data_factor),
            ANCHOR_FRAME_TOP};
    else if (instruction == EXPRESSION)
        place = take_expression(code, NULL);
    else if (instruction == SAME_VALUE)
        place.anchor = ANCHOR_UNCHANGED;
    else if (instruction == UNDEFINED)
        place.anchor = ANCHOR_UNDEFINED;
    else if (instruction == VALUE_EXPRESSION)
        take_sized_block(code);
    else if (instruction != RESTORE_EXTENDED)
        take_varying(code, false);
    if (target)
        *target = instruction == RESTORE_EXTENDED ? *place_of(&machine->initial, number) : place;
}

static void describe_top(struct cfi_state *machine, enum instruction instruction,
                         struct bytes *code)
{
    struct cfi_rule *rule = &machine->now;
    if (instruction == DEFINE_TOP_EXPRESSION) {
        rule->top = take_expression(code, &rule->top_is_stored);
        return;
    }
    if (instruction != DEFINE_TOP_OFFSET && instruction != DEFINE_TOP_OFFSET_SIGNED) {
        rule->top.anchor = anchor_of(take_varying(code, false));
        rule->top_is_stored = false;
    }
    if (instruction == DEFINE_TOP || instruction == DEFINE_TOP_OFFSET)
        rule->top.offset = (int32_t)take_varying(code, false);
    else if (instruction != DEFINE_TOP_REGISTER)
        rule->top.offset = (int32_t)(take_varying(code, true) * machine->data_factor);
}

static bool execute(struct cfi_state *machine, struct bytes *code)
{
    uint8_t byte = *code->at++, operand = byte & 0x3f;
    enum instruction instruction = byte < ADVANCE ? byte : byte - operand;
    switch (instruction) {
    case ADVANCE:
        machine->bytes_to_go -= operand * machine->code_factor;
        return true;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->bytes_to_go -=
            (int64_t)take_fixed(code, 1U << (instruction - ADVANCE_1)) * machine->code_factor;
        return true;
    case OFFSET:
    case RESTORE:
        describe_register(machine, instruction == OFFSET ? OFFSET_EXTENDED : RESTORE_EXTENDED,
                          operand, code);
        return true;
    case OFFSET_EXTENDED ... IN_REGISTER:
    case EXPRESSION ... OFFSET_EXTENDED_SIGNED:
    case VALUE_OFFSET ... VALUE_EXPRESSION:
        describe_register(machine, instruction, take_varying(code, false), code);
        return true;
    case DEFINE_TOP ... DEFINE_TOP_EXPRESSION:
    case DEFINE_TOP_SIGNED ... DEFINE_TOP_OFFSET_SIGNED:
        describe_top(machine, instruction, code);
        return true;
    case REMEMBER_STATE:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->now;
        return true;
    case RESTORE_STATE:
        if (!machine->remembered_count)
            return false;
        machine->now = machine->remembered[--machine->remembered_count];
        return true;
    case ARGUMENTS_SIZE:
        take_varying(code, false);
        return true;
    default:
        return instruction == NOP || instruction == TOGGLE_SIGNING;
    }
}

static bool run(struct cfi_state *machine, struct bytes code)
{
    while (code.at < code.end && machine->bytes_to_go >= 0)
        if (!execute(machine, &code))
            return false;
    return true;
}

NOINLINE bool cfi_find_rule(const struct elf_image *image, uintptr_t address, struct cfi_rule *rule)
{
    const struct cfi_place lost = {.anchor = ANCHOR_LOST}, unchanged = {.anchor = ANCHOR_UNCHANGED};
    uintptr_t start = 0;
    struct bytes entry = entry_at(image, find_entry(image, address, &start));
    uintptr_t link = (uintptr_t)entry.at;
    struct bytes common = entry_at(image, link - take_fixed(&entry, 4));
    struct cfi_state machine = {.now = {lost, lost, .saved = {unchanged, unchanged}},
                                .bytes_to_go = (int64_t)(address - start)};
    if (!start || !read_common(&machine, &common))
        return false;
    take_encoded(&entry, machine.address_encoding);
    if (address - start >= take_encoded(&entry, machine.address_encoding))
        return false;
    if (machine.has_extra_data)
        take_sized_block(&entry);
    machine.initial = machine.now;
    bool is_understood = run(&machine, common);
    machine.initial = machine.now;
    if (!is_understood || !run(&machine, entry) || machine.return_column != REGISTER_RETURN_ADDRESS)
        machine.now.return_address = lost;
    *rule = machine.now;
    return true;
}
