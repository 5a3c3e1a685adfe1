#include "scan/python/objects.h"

#include <string.h>

/* From the headers of CPython's 64-bit builds. */
static const struct object_layout layouts[] = {
    {10, 24, 872, 0, 32, {48, 352, 0, 80}, {16, 0, 0}},
    {11, 24, 872, 0, 40, {8, 72, 69, 64}, {80, 75, 1}},
    {12, 24, 880, 0, 40, {24, 72, 70, 64}, {72, 67, 1}},
    {13, 24, 880, 8, 40, {24, 72, 70, 64}, {72, 67, 1}},
    {14, 32, 880, 8, 40, {24, 80, 74, 64}, {72, 67, 1}},
    {15, 32, 888, 8, 40, {24, 80, 74, 64}, {72, 67, 5}},
};

static const struct {
    const char *symbol;
    enum kind kind;
} built_in[] = {
    {"PyType_Type", KIND_CLASS},
    {"PyUnicode_Type", KIND_TEXT},
    {"PyLong_Type", KIND_INTEGER},
    {"PyCode_Type", KIND_CODE},
    {"PyDict_Type", KIND_DICT},
    {"PyList_Type", KIND_LIST},
    {"PyTuple_Type", KIND_TUPLE},
    {"PySet_Type", KIND_SET},
    {"PyFrozenSet_Type", KIND_SET},
    {"PyCell_Type", KIND_CELL},
    {"PyFunction_Type", KIND_FUNCTION},
    {"PyCFunction_Type", KIND_BUILT_IN_METHOD},
    {"PyGen_Type", KIND_GENERATOR},
    {"PyCoro_Type", KIND_GENERATOR},
    {"PyAsyncGen_Type", KIND_GENERATOR},
    {"PyFrame_Type", KIND_FRAME},
    {"PyTraceBack_Type", KIND_TRACEBACK},
    {"PyModule_Type", KIND_MODULE},
    {"PyBytes_Type", KIND_LEAF},
    {"PyFloat_Type", KIND_LEAF},
    {"PyMethodDescr_Type", KIND_LEAF},
    {"PyMemberDescr_Type", KIND_LEAF},
    {"PyGetSetDescr_Type", KIND_LEAF},
    {"PyWrapperDescr_Type", KIND_LEAF},
    {"_PyWeakref_RefType", KIND_LEAF},
    {"_PyWeakref_ProxyType", KIND_LEAF},
    {"_PyWeakref_CallableProxyType", KIND_LEAF},
};

enum {
    TYPE_SIZE = 32,
    TYPE_FLAGS = 168,
    TYPE_WEAK_LIST_OFFSET = 208,
    TYPE_MEMBERS = 240,
    TYPE_DICT_OFFSET = 288,
    TYPE_IS_READY = 1 << 12,
    TYPE_IS_EXCEPTION = 1 << 30,
    MEMBER_SIZE = 40,
    MEMBER_TYPE = 8,
    MEMBER_OFFSET = 16,
    MEMBER_IS_OBJECT = 6,
    MEMBER_IS_OBJECT_OR_UNSET = 16,
    TEXT_STATE = 32,
    TEXT_IS_COMPACT = 1 << 5,
    TEXT_IS_ASCII = 1 << 6,
    INTEGER_DIGITS = 24,
    BITS_IN_DIGIT = 30,
    TYPE_SLOTS = 1 << 15,
    MOST_BASES = 64,
    MOST_MEMBERS = 1024,
    LONGEST_TEXT = 4096,
};

struct python_interpreter interpreter;
const struct object_layout *object_layout;

static uintptr_t built_in_types[COUNT_OF(built_in)];
static struct type *types; /* in the order they were met, so few pages are touched */
static uint16_t *type_slots;
static uint16_t type_count;
static GROWING(struct member) members;

bool objects_begin(void)
{
    const char *version = interpreter.layout->version;
    unsigned minor_version = (unsigned)((version[2] - '0') * 10 + version[3] - '0');
    object_layout = NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor_version == minor_version)
            object_layout = &layouts[i];
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        const ElfW(Sym) *symbol = elf_find_symbol(interpreter.elf, built_in[i].symbol);
        if (!symbol)
            return false;
        built_in_types[i] = interpreter.elf->bias + symbol->st_value;
    }
    members.count = members.capacity = type_count = 0;
    types = scratch_take(TYPE_SLOTS / 2 * sizeof *types);
    type_slots = scratch_take(TYPE_SLOTS * sizeof *type_slots);
    return object_layout && types && type_slots;
}

static bool name_starts_with(uintptr_t type, const char *start, size_t length)
{
    const volatile char *name = (const char *)peek(type + TYPE_NAME);
    while (name && length && *name == *start)
        name++, start++, length--;
    return !length;
}

static enum kind kind_of(uintptr_t type)
{
    static const char deque[] = "collections.deque";
    if (peek(type + TYPE_FLAGS) & TYPE_IS_EXCEPTION)
        return KIND_EXCEPTION;
    for (size_t depth = 0; type && depth < MOST_BASES; depth++, type = peek(type + TYPE_BASE)) {
        for (size_t i = 0; i < COUNT_OF(built_in); i++)
            if (built_in_types[i] == type)
                return built_in[i].kind;
        if (name_starts_with(type, deque, sizeof deque))
            return KIND_DEQUE;
    }
    return KIND_OTHER;
}

bool type_knows_word(const struct type *type, size_t offset)
{
    return offset / 8 < 64 && type->known_words >> offset / 8 & 1;
}

static void know_word(struct type *type, size_t offset)
{
    if (offset / 8 < 64)
        type->known_words |= UINT64_C(1) << offset / 8;
}

static void add_members(struct type *type, uintptr_t declaring_type)
{
    const uintptr_t first = peek(declaring_type + TYPE_MEMBERS);
    for (size_t i = 0; first && i < MOST_MEMBERS && word_at(first + i * MEMBER_SIZE); i++) {
        uintptr_t at = first + i * MEMBER_SIZE, offset = word_at(at + MEMBER_OFFSET);
        uint32_t holds = (uint32_t)word_at(at + MEMBER_TYPE);
        if ((holds == MEMBER_IS_OBJECT || holds == MEMBER_IS_OBJECT_OR_UNSET) &&
            offset < type->size && !type_knows_word(type, offset)) {
            know_word(type, offset);
            PUSH(members, (struct member){word_at(at), offset});
        }
    }
}

/* Going from a type to its type, and so on, must reach `type` itself within a few steps. */
static bool is_type(uintptr_t address)
{
    uintptr_t above = peek(address + OBJECT_TYPE);
    for (int i = 0; i < 3 && above && above != built_in_types[0]; i++)
        above = peek(above + OBJECT_TYPE);
    const uintptr_t is_metatype = UINT32_C(1) << 31;
    return above == built_in_types[0] && peek(address + TYPE_FLAGS) & TYPE_IS_READY &&
           peek(peek(address + OBJECT_TYPE) + TYPE_FLAGS) & is_metatype;
}

static struct type describe_type(uintptr_t address)
{
    static const char nanobind[] = "nanobind.nb_type", short_nanobind[] = "nb_type";
    struct type type = {address, (uint32_t)peek(address + TYPE_FLAGS),
                        (uint32_t)peek(address + TYPE_SIZE), .kind = kind_of(address),
                        .first_member = (uint32_t)members.count};
    uintptr_t metatype = peek(address + OBJECT_TYPE), dict = peek(address + TYPE_DICT_OFFSET);
    type.is_from_nanobind = name_starts_with(metatype, nanobind, sizeof nanobind - 1) ||
                            name_starts_with(metatype, short_nanobind, sizeof short_nanobind - 1);
    type.dict_offset = dict < type.size ? (uint32_t)dict : 0;
    know_word(&type, type.dict_offset);
    know_word(&type, peek(address + TYPE_WEAK_LIST_OFFSET));
    /* Skip a tuple's members. A named tuple's are its items, which would then be visited twice. */
    for (size_t depth = 0; type.kind != KIND_TUPLE && address && depth < MOST_BASES; depth++) {
        add_members(&type, address);
        address = peek(address + TYPE_BASE);
    }
    type.member_count = (uint32_t)members.count - type.first_member;
    return type;
}

const struct type *object_type(uintptr_t object)
{
    uintptr_t address = peek(object + OBJECT_TYPE);
    if (address < SCAN_PAGE || address % sizeof address)
        return NULL;
    size_t slot = mix(address) % TYPE_SLOTS;
    for (; type_slots[slot]; slot = (slot + 1) % TYPE_SLOTS)
        if (types[type_slots[slot]].address == address)
            return &types[type_slots[slot]];
    if (type_count + 1 == TYPE_SLOTS / 2 || !is_type(address))
        return NULL;
    types[type_count + 1] = describe_type(address);
    type_slots[slot] = ++type_count;
    return &types[type_count];
}

bool object_is(uintptr_t object, enum kind kind)
{
    const struct type *type = object_type(object);
    return type && type->kind == kind;
}

struct member type_member(const struct type *type, size_t index)
{
    return members.items[type->first_member + index];
}

uintptr_t integer_value(uintptr_t integer)
{
    /* Since 3.12 the count of digits is shifted left by 3, and the low bits hold the sign. */
    uintptr_t count = peek(integer + OBJECT_LENGTH), digits = peek(integer + INTEGER_DIGITS);
    if (object_layout->minor_version >= 12)
        count = count & 3 ? 0 : count >> 3;
    return count == 1   ? (uint32_t)digits
           : count == 2 ? (uint32_t)digits | digits >> 32 << BITS_IN_DIGIT
                        : 0;
}

size_t text_length(uintptr_t text)
{
    size_t length = object_is(text, KIND_TEXT) && peek(text + TEXT_STATE) & TEXT_IS_COMPACT
                        ? peek(text + OBJECT_LENGTH)
                        : 0;
    return length < LONGEST_TEXT ? length : LONGEST_TEXT;
}

uint32_t text_character(uintptr_t text, size_t index)
{
    uintptr_t state = peek(text + TEXT_STATE), width = state >> 2 & 7;
    int header =
        state & TEXT_IS_ASCII ? interpreter.layout->text.ascii : interpreter.layout->text.wide;
    uint32_t character = 0;
    for (size_t byte = 0; byte < width && byte < sizeof character; byte++)
        character |= (uint32_t)peek_byte(text + (size_t)header + index * width + byte) << 8 * byte;
    return character;
}

static bool text_has_at(uintptr_t text, size_t index, const char *ascii)
{
    while (*ascii && text_character(text, index++) == (uint8_t)*ascii)
        ascii++;
    return !*ascii;
}

bool text_is(uintptr_t text, const char *ascii)
{
    return text_length(text) == strlen(ascii) && text_has_at(text, 0, ascii);
}

bool text_contains(uintptr_t text, const char *ascii)
{
    for (size_t end = text_length(text), length = strlen(ascii); end >= length; end--)
        if (text_has_at(text, end - length, ascii))
            return true;
    return false;
}

uintptr_t tuple_item(uintptr_t tuple, size_t index)
{
    return object_is(tuple, KIND_TUPLE) && index < peek(tuple + OBJECT_LENGTH)
               ? peek(tuple + object_layout->tuple_items + index * sizeof tuple)
               : 0;
}
