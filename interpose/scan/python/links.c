#include "scan/python/links.h"

#include "scan/heaps/blocks.h"

enum {
    WORD = sizeof(uintptr_t),
    LIST_ITEMS = 24,
    SET_MASK = 32,
    SET_TABLE = 40,
    DEQUE_FIRST_BLOCK = 24,
    DEQUE_FIRST_INDEX = 40,
    DEQUE_BLOCK_ITEMS = 64, /* between the links to the previous block and the next */
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    MANAGED_VALUES = 32, /* this and the next are counted backwards from the object */
    MANAGED_DICT = 24,
    VALUES_ARE_VALID = 3,
    CELL_CONTENTS = 16,
    MODULE_DICT = 16,
    METHOD_SELF = 24,
    FUNCTION_GLOBALS = 16,
    FUNCTION_CODE = 48,
    FUNCTION_DEFAULTS = 56,
    FUNCTION_KEYWORD_DEFAULTS = 64,
    FUNCTION_CLOSURE = 72,
    CODE_LOCAL_NAMES = 96,
    OLD_CODE_LOCAL_NAMES = 72, /* 3.10 has three tuples of names */
    OLD_CODE_FREE_NAMES = 80,
    OLD_CODE_CELL_NAMES = 88,
    FRAME_OBJECT_BACK = 16,
    FRAME_OBJECT_FRAME = 24,
    OWNED_BY_FRAME_OBJECT = 2,
    REFERENCE_TAGS = 3,
    TRACEBACK_NEXT = 16,
    TRACEBACK_FRAME = 24,
    EXCEPTION_ARGUMENTS = 24,
    NANOBIND_OFFSET = 16,
    MOST_LOCALS = 4096,
    LARGEST_BODY = 4096,
};

static bool is_since(unsigned minor_version)
{
    return object_layout->minor_version >= minor_version;
}

static void visit_field(uintptr_t at, enum step step, uintptr_t label, link_visitor *visit)
{
    uintptr_t target = peek(at);
    if (target)
        visit((struct link){target, label, 0, step});
}

static void visit_member(uintptr_t at, const char *name, link_visitor *visit)
{
    visit_field(at, STEP_MEMBER, (uintptr_t)name, visit);
}

static size_t slice_end(size_t slice, size_t count)
{
    return count < (slice + 1) * SLICE ? count : (slice + 1) * SLICE;
}

static bool visit_items(uintptr_t items, size_t count, size_t stride, size_t slice,
                        link_visitor *visit)
{
    for (size_t i = slice * SLICE; i < slice_end(slice, count); i++)
        visit_field(items + i * stride, STEP_ITEM, i, visit);
    return slice_end(slice, count) < count;
}

static bool visit_deque(uintptr_t deque, size_t slice, link_visitor *visit)
{
    uintptr_t block = peek(deque + DEQUE_FIRST_BLOCK), at = peek(deque + DEQUE_FIRST_INDEX);
    size_t count = peek(deque + OBJECT_LENGTH);
    for (size_t i = 0; block && at < DEQUE_BLOCK_ITEMS && i < slice_end(slice, count); i++) {
        if (i >= slice * SLICE)
            visit_field(block + (1 + at) * WORD, STEP_ITEM, i, visit);
        at = (at + 1) % DEQUE_BLOCK_ITEMS;
        if (!at)
            block = peek(block + (size_t)(1 + DEQUE_BLOCK_ITEMS) * WORD);
    }
    return block && slice_end(slice, count) < count;
}

/*
 * A dict's entries. Each value follows its key, unless the keys are shared between dicts: then the
 * values are in an array of their own.
 */
struct entries {
    uintptr_t keys, values;
    size_t count, key_stride, value_stride;
};

static struct entries entries_of(uintptr_t table, uintptr_t values)
{
    struct entries entries = {.key_stride = (size_t)3 * WORD};
    if (is_since(11)) {
        const size_t log2_index_bytes = 9, kind = 10, count = 24, index = 32;
        bool has_hashes = !peek_byte(table + kind);
        entries.keys = table + index + ((size_t)1 << peek_byte(table + log2_index_bytes) % 64) +
                       (has_hashes ? WORD : 0);
        entries.key_stride -= has_hashes ? 0 : WORD;
        entries.count = peek(table + count);
    } else {
        const size_t count = 32, index = 40, slots = peek(table + WORD);
        entries.keys = table + index + slots * (slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4) + WORD;
        entries.count = peek(table + count);
    }
    entries.values = values ? values + object_layout->dict_values : entries.keys + WORD;
    entries.value_stride = values ? WORD : entries.key_stride;
    return entries;
}

static struct entries entries_of_dict(uintptr_t dict)
{
    return entries_of(peek(dict + DICT_KEYS), peek(dict + DICT_VALUES));
}

static bool visit_entries(struct entries entries, enum step step, size_t slice, link_visitor *visit)
{
    /* Entries without hashes have only strings for keys. */
    bool has_any_keys = entries.key_stride > (size_t)2 * WORD;
    for (size_t i = slice * SLICE; i < slice_end(slice, entries.count); i++) {
        uintptr_t key = peek(entries.keys + i * entries.key_stride);
        visit_field(entries.values + i * entries.value_stride, step, key, visit);
        if (key && has_any_keys)
            visit((struct link){key, 0, 0, STEP_IN_KEYS});
    }
    return slice_end(slice, entries.count) < entries.count;
}

uintptr_t links_look_up(uintptr_t dict, const char *key, size_t most_entries)
{
    struct entries entries =
        object_is(dict, KIND_DICT) ? entries_of_dict(dict) : (struct entries){0};
    for (size_t i = 0; i < entries.count && i < most_entries; i++)
        if (text_is(peek(entries.keys + i * entries.key_stride), key))
            return peek(entries.values + i * entries.value_stride);
    return 0;
}

/* Since 3.11 an instance has no dict until one is asked for, but only an array of values. */
static void visit_attributes(uintptr_t object, const struct type *type, link_visitor *visit)
{
    uintptr_t dict = type->dict_offset ? peek(object + type->dict_offset) : 0, values = 0;
    if (is_since(11) && (type->flags & TYPE_HAS_MANAGED_DICT)) {
        dict = peek(object - MANAGED_DICT);
        if (!is_since(12))
            values = peek(object - MANAGED_VALUES);
        else if (dict & 1)
            values = dict + 1;
        else if (!dict && is_since(13) && (type->flags & TYPE_HAS_INLINE_VALUES) &&
                 peek_byte(object + type->size + VALUES_ARE_VALID))
            values = object + type->size;
    }
    if (values)
        visit_entries(entries_of(peek(type->address + object_layout->shared_keys), values),
                      STEP_ATTRIBUTE, 0, visit);
    else if (dict)
        visit((struct link){dict, 0, 0, STEP_ATTRIBUTES});
}

uintptr_t links_captured_name(uintptr_t code, uintptr_t closure, size_t index)
{
    uintptr_t names = peek(code + (is_since(11) ? CODE_LOCAL_NAMES : OLD_CODE_FREE_NAMES));
    return tuple_item(names, peek(names + OBJECT_LENGTH) - peek(closure + OBJECT_LENGTH) + index);
}

/*
 * Returns the top of a frame's value stack. While a frame runs, the interpreter keeps that in a
 * register, and the result is 0.
 */
static uintptr_t stack_top(uintptr_t frame, uintptr_t end_of_locals)
{
    uintptr_t at = frame + object_layout->frame.top;
    if (is_since(14))
        return peek(at);
    uintptr_t base = is_since(11) ? frame + object_layout->frame.locals : end_of_locals;
    return peek_int(at) > 0 ? base + (size_t)peek_int(at) * WORD : 0;
}

static void visit_local(uintptr_t at, uintptr_t name, uintptr_t code, link_visitor *visit)
{
    uintptr_t value = peek(at);
    bool is_small_integer = (value & REFERENCE_TAGS) == REFERENCE_TAGS;
    if (value > REFERENCE_TAGS && !is_small_integer)
        visit((struct link){value & ~(uintptr_t)REFERENCE_TAGS, name, code, STEP_LOCAL});
}

void links_of_frame(uintptr_t frame, link_visitor *visit)
{
    static const size_t names_now[] = {CODE_LOCAL_NAMES, 0},
                        old_names[] = {OLD_CODE_LOCAL_NAMES, OLD_CODE_CELL_NAMES,
                                       OLD_CODE_FREE_NAMES, 0};
    uintptr_t code =
        peek(frame + (size_t)interpreter.layout->frame.code) & ~(uintptr_t)REFERENCE_TAGS;
    if (!object_is(code, KIND_CODE))
        return;
    uintptr_t at = frame + object_layout->frame.locals;
    for (const size_t *names = is_since(11) ? names_now : old_names; *names; names++)
        for (uintptr_t i = 0, name; (name = tuple_item(peek(code + *names), i)); i++, at += WORD)
            visit_local(at, name, code, visit);
    for (uintptr_t top = stack_top(frame, at); at < top && top - at < MOST_LOCALS; at += WORD)
        visit_local(at, 0, code, visit);
    visit_field(frame + object_layout->frame.globals, STEP_GLOBALS, 0, visit);
}

static void visit_frame_object(uintptr_t object, link_visitor *visit)
{
    uintptr_t frame = is_since(11) ? peek(object + FRAME_OBJECT_FRAME) : object;
    if (!is_since(11) || peek_byte(frame + object_layout->frame.owner) == OWNED_BY_FRAME_OBJECT)
        links_of_frame(frame, visit);
    size_t back = is_since(11) ? FRAME_OBJECT_BACK : (size_t)interpreter.layout->frame.previous;
    visit_field(object + back, STEP_UNNAMED, 0, visit);
}

static void visit_generator(uintptr_t generator, link_visitor *visit)
{
    uintptr_t frame = generator + object_layout->generator.frame;
    if (!is_since(11))
        visit_field(frame, STEP_UNNAMED, 0, visit);
    else if ((int8_t)peek_byte(generator + object_layout->generator.state) <
             object_layout->generator.finished)
        links_of_frame(frame, visit);
}

static void visit_function(uintptr_t function, link_visitor *visit)
{
    static const struct {
        size_t offset;
        enum step step;
    } fields[] = {{FUNCTION_CLOSURE, STEP_CLOSURE},
                  {FUNCTION_DEFAULTS, STEP_DEFAULTS},
                  {FUNCTION_KEYWORD_DEFAULTS, STEP_DEFAULTS},
                  {FUNCTION_GLOBALS, STEP_GLOBALS}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uintptr_t target = peek(function + fields[i].offset);
        if (target)
            visit((struct link){target, 0, peek(function + FUNCTION_CODE), fields[i].step});
    }
}

static void visit_exception(uintptr_t exception, link_visitor *visit)
{
    static const char *const names[] = {"__traceback__", "__context__", "__cause__"};
    visit_member(exception + EXCEPTION_ARGUMENTS, "args", visit);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        visit_member(exception + object_layout->traceback + i * WORD, names[i], visit);
}

/*
 * A nanobind instance holds the offset of its C++ object. If that object lies elsewhere, the
 * instance is smaller than its type says. Returns how many bytes of the instance to read.
 */
static size_t visit_nanobind(uintptr_t object, size_t size, link_visitor *visit)
{
    uintptr_t value = object + (uintptr_t)(intptr_t)peek_int(object + NANOBIND_OFFSET);
    struct region *region = region_at(object);
    struct span block;
    if (!region || blocks_find(region, object, &block) != BLOCK_IN_USE)
        return 0;
    if (span_holds(block, value))
        return block.end - object < size ? block.end - object : size;
    visit((struct link){value, 0, 0, STEP_NATIVE});
    return 0;
}

static void visit_unknown_words(uintptr_t object, const struct type *type, link_visitor *visit)
{
    size_t size = type->is_from_nanobind ? visit_nanobind(object, type->size, visit) : type->size;
    for (size_t at = OBJECT_HEADER; at + WORD <= size && at < LARGEST_BODY; at += WORD) {
        uintptr_t value = type_knows_word(type, at) ? 0 : peek(object + at);
        if (value >= SCAN_PAGE && value - object >= size)
            visit((struct link){value, 0, 0, STEP_NATIVE});
    }
}

static bool visit_contents(uintptr_t object, const struct type *type, size_t slice,
                           link_visitor *visit)
{
    switch (type->kind) {
    case KIND_DICT:
        return visit_entries(entries_of_dict(object), STEP_KEY, slice, visit);
    case KIND_LIST:
        return visit_items(peek(object + LIST_ITEMS), peek(object + OBJECT_LENGTH), WORD, slice,
                           visit);
    case KIND_TUPLE:
        return visit_items(object + object_layout->tuple_items, peek(object + OBJECT_LENGTH), WORD,
                           slice, visit);
    case KIND_SET:
        return visit_items(peek(object + SET_TABLE), peek(object + SET_MASK) + 1, (size_t)2 * WORD,
                           slice, visit);
    case KIND_DEQUE:
        return visit_deque(object, slice, visit);
    case KIND_CELL:
        visit_field(object + CELL_CONTENTS, STEP_UNNAMED, 0, visit);
        break;
    case KIND_FUNCTION:
        visit_function(object, visit);
        break;
    case KIND_BUILT_IN_METHOD:
        visit_member(object + METHOD_SELF, "__self__", visit);
        break;
    case KIND_GENERATOR:
        visit_generator(object, visit);
        break;
    case KIND_FRAME:
        visit_frame_object(object, visit);
        break;
    case KIND_TRACEBACK:
        visit_field(object + TRACEBACK_FRAME, STEP_UNNAMED, 0, visit);
        visit_field(object + TRACEBACK_NEXT, STEP_UNNAMED, 0, visit);
        break;
    case KIND_EXCEPTION:
        visit_exception(object, visit);
        break;
    case KIND_MODULE:
        visit_field(object + MODULE_DICT, STEP_GLOBALS, 0, visit);
        break;
    case KIND_CLASS:
        visit_field(object + TYPE_DICT, STEP_ATTRIBUTES, 0, visit);
        visit_field(object + TYPE_BASE, STEP_CLASS, 0, visit);
        break;
    case KIND_OTHER:
        visit_unknown_words(object, type, visit);
        break;
    default:
        break;
    }
    return false;
}

bool links_of_object(uintptr_t object, size_t slice, link_visitor *visit)
{
    const struct type *type = object_type(object);
    if (!type || (type->kind != KIND_OTHER && type->kind < KIND_DICT))
        return false;
    bool can_be_instance = type->kind <= KIND_DEQUE || type->kind == KIND_EXCEPTION;
    if (!slice && (can_be_instance || type->kind == KIND_FUNCTION))
        visit_attributes(object, type, visit);
    for (size_t i = 0; !slice && can_be_instance && i < type->member_count; i++) {
        struct member member = type_member(type, i);
        visit_field(object + member.offset, STEP_MEMBER, member.name, visit);
    }
    if (!slice && (type->flags & TYPE_IS_ON_HEAP))
        visit((struct link){type->address, 0, 0, STEP_CLASS});
    return visit_contents(object, type, slice, visit);
}
