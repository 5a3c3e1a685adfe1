/* Reads CPython objects from memory: an object's type, and the value of a string or an integer. */
#pragma once

#include "scan/python/peek.h"
#include "stacks/python.h"

/* Offsets that all supported versions share. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_HEADER = 16,
    OBJECT_LENGTH = 16,
    TEXT_HASH = 24,
    GC_HEADER = 16, /* lies before the object */
    TYPE_NAME = 24,
    TYPE_BASE = 256,
    TYPE_DICT = 264,
};

/* The offsets that differ between versions, beyond those in stacks/python.h. 0 is "has none". */
struct object_layout {
    unsigned minor_version;
    unsigned tuple_items, shared_keys, dict_values, traceback;
    struct {
        unsigned globals, locals, owner, top;
    } frame;
    struct {
        unsigned frame, state;
        int finished;
    } generator;
};

extern struct python_interpreter interpreter;
extern const struct object_layout *object_layout;

enum kind {
    KIND_OTHER, /* an instance of a class, or of an extension's type */
    KIND_LEAF,  /* keeps nothing alive that matters */
    KIND_TEXT,
    KIND_INTEGER,
    KIND_CODE,
    KIND_DICT,
    KIND_LIST,
    KIND_TUPLE,
    KIND_SET,
    KIND_DEQUE,
    KIND_CELL,
    KIND_FUNCTION,
    KIND_BUILT_IN_METHOD,
    KIND_GENERATOR,
    KIND_FRAME,
    KIND_TRACEBACK,
    KIND_EXCEPTION,
    KIND_MODULE,
    KIND_CLASS,
};

enum {
    TYPE_HAS_INLINE_VALUES = 1 << 2, /* from 3.13 */
    TYPE_HAS_MANAGED_DICT = 1 << 4,  /* from 3.11 */
    TYPE_IS_ON_HEAP = 1 << 9,
    TYPE_IS_COLLECTED = 1 << 14,
};

/* A field that the type declares to be a reference, as __slots__ does. */
struct member {
    uintptr_t name; /* a C string */
    uintptr_t offset;
};

struct type {
    uintptr_t address;
    uint32_t flags, size, dict_offset;
    uint32_t first_member, member_count;
    uint64_t known_words; /* bit n is set if the meaning of an instance's word n is known */
    enum kind kind;
    bool is_from_nanobind;
};

/* Returns false if this interpreter's objects cannot be read. */
bool objects_begin(void);

/* NULL if there is no object at the address. */
const struct type *object_type(uintptr_t object);
bool object_is(uintptr_t object, enum kind kind);
struct member type_member(const struct type *type, size_t index);
bool type_knows_word(const struct type *type, size_t offset);

/* Returns 0 if the integer is negative, or too large for an address. */
uintptr_t integer_value(uintptr_t integer);

/* Anything but a compact string, whose characters follow its header, counts as having length 0. */
size_t text_length(uintptr_t text);
uint32_t text_character(uintptr_t text, size_t index);
bool text_is(uintptr_t text, const char *ascii);
bool text_contains(uintptr_t text, const char *ascii);

uintptr_t tuple_item(uintptr_t tuple, size_t index);
