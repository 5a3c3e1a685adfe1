#include "scan/python/path_text.h"

enum {
    MOST_LINKS = 32,
    MOST_KEYS_SHOWN = 4,
    LONGEST_NAME = 48,
    LONGEST_PATH = 240,
    PLACES = 1 << 12,
};

/* The keys that are used at one point of paths that are otherwise alike. */
struct place {
    uint64_t shape;
    uintptr_t hashes[MOST_KEYS_SHOWN];
    size_t count;
};

/* The nodes of a path, starting with the one nearest to the root. */
struct chain {
    uint32_t nodes[MOST_LINKS];
    size_t count;
};

static struct place *places;
static size_t place_count;
static struct {
    const char **slots;
    size_t mask;
    char *free;
} texts;

static char line[4096];
static struct writer out;
static uintptr_t open_function; /* the code of a local's function, named after the expression */
static bool needs_dot;

bool path_text_begin(size_t most_paths)
{
    size_t slots = 64;
    while (slots < 2 * most_paths)
        slots *= 2;
    place_count = 0;
    places = scratch_take(PLACES * sizeof *places);
    texts = (__typeof__(texts)){scratch_take(slots * sizeof *texts.slots), slots - 1,
                                scratch_take((most_paths + 1) * (LONGEST_PATH + 1))};
    return places && texts.slots && texts.free;
}

static const struct link *link_of(uint32_t node)
{
    return &nodes.items[node].link;
}

/* The last links of the path to a node, back as far as a root or once around a ring. */
static struct chain chain_to(uint32_t node)
{
    struct chain chain = {.count = 0};
    uint32_t *end = chain.nodes + MOST_LINKS;
    for (bool is_new = true; node != NO_NODE && chain.count < MOST_LINKS && is_new;) {
        *(end - ++chain.count) = node;
        node = nodes.items[node].parent;
        for (size_t i = 1; i <= chain.count; i++)
            is_new &= *(end - i) != node;
    }
    for (size_t i = 0; i < chain.count; i++)
        chain.nodes[i] = *(end - chain.count + i);
    return chain;
}

/* Nodes whose paths differ only in their keys and indices get the same place. */
static struct place *place_of(uint32_t node)
{
    struct chain chain = chain_to(node);
    uint64_t shape = 1;
    for (size_t i = 0; i < chain.count; i++) {
        const struct link *link = link_of(chain.nodes[i]);
        bool has_name =
            link->step != STEP_KEY && link->step != STEP_ITEM && link->step != STEP_NATIVE;
        shape = mix(shape + link->step + (has_name ? link->label : 0)) | 1;
    }
    size_t slot = (shape >> 1) % PLACES;
    while (places[slot].shape && places[slot].shape != shape)
        slot = (slot + 1) % PLACES;
    if (!places[slot].shape && place_count == PLACES / 2)
        return NULL;
    place_count += !places[slot].shape;
    places[slot].shape = shape;
    return &places[slot];
}

void path_text_count_keys(uint32_t node)
{
    struct chain chain = chain_to(node);
    for (size_t i = 0; i < chain.count; i++) {
        const struct link *link = link_of(chain.nodes[i]);
        struct place *place =
            link->step == STEP_KEY && text_length(link->label) ? place_of(chain.nodes[i]) : NULL;
        if (!place || place->count > MOST_KEYS_SHOWN)
            continue;
        size_t at = 0;
        while (at < place->count && place->hashes[at] != peek(link->label + TEXT_HASH))
            at++;
        if (at < MOST_KEYS_SHOWN)
            place->hashes[at] = peek(link->label + TEXT_HASH);
        place->count += at == place->count;
    }
}

static void put(const char *text)
{
    write_text(&out, text);
}

/* Control characters, lone surrogates, and the marks that break a line or change its direction. */
static bool needs_escape(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || (c >= 0xd800 && c < 0xe000) || c == 0xfffe ||
           c == 0xffff || c > 0x10ffff;
}

static void put_character(uint32_t c)
{
    char bytes[5] = "", *at = bytes;
    if (needs_escape(c)) {
        put(c < 0x10 ? "\\x0" : c < 0x100 ? "\\x" : "\\u");
        write_number(&out, c, 16);
        return;
    }
    if (c == '"' || c == '\\')
        *at++ = '\\';
    unsigned more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    *at++ = (char)(more ? 0xff80U >> more | c >> 6 * more : c);
    while (more--)
        *at++ = (char)(0x80 | (c >> 6 * more & 0x3f));
    put(bytes);
}

static void put_name_from(uintptr_t text, size_t first)
{
    size_t length = text_length(text);
    for (size_t i = first; i < length && i < first + LONGEST_NAME; i++)
        put_character(text_character(text, i));
    put(!length ? "?" : length > first + LONGEST_NAME ? "..." : "");
}

static void put_name(uintptr_t text)
{
    put_name_from(text, 0);
}

/* The names of types and members are UTF-8. */
static void put_c_name(uintptr_t name)
{
    const volatile uint8_t *at = (const uint8_t *)name;
    for (size_t i = 0; at && *at && i < LONGEST_NAME; i++) {
        uint32_t c = *at++;
        unsigned more = c < 0xc0 ? 0 : c < 0xe0 ? 1 : c < 0xf0 ? 2 : 3;
        for (c &= more ? 0x3fU >> more : 0xff; more && (*at & 0xc0) == 0x80; more--)
            c = c << 6 | (*at++ & 0x3fU);
        put_character(c);
    }
}

/* Writes only the last part of a name such as `outer.<locals>.step`. */
static void put_function(uintptr_t code)
{
    uintptr_t name = peek(code + (size_t)interpreter.layout->code.name);
    size_t first = text_length(name);
    while (first >= 2 &&
           (text_character(name, first - 2) != '>' || text_character(name, first - 1) != '.'))
        first--;
    put_name_from(name, first >= 2 ? first : 0);
    put("()");
}

static void end_expression(void)
{
    if (open_function) {
        put(" in ");
        put_function(open_function);
    }
    open_function = 0;
}

static void put_arrow(void)
{
    end_expression();
    if (out.at > line)
        put(" -> ");
}

static void put_link(uint32_t node)
{
    const struct link *link = link_of(node);
    const struct place *place;
    switch (link->step) {
    case STEP_KEY:
        place = text_length(link->label) ? place_of(node) : NULL;
        if (place && place->count <= MOST_KEYS_SHOWN) {
            put("[\"");
            put_name(link->label);
            put("\"]");
            break;
        }
        __attribute__((fallthrough));
    case STEP_ITEM:
        put("[]");
        break;
    case STEP_IN_KEYS:
        put(".keys()[]");
        break;
    case STEP_ATTRIBUTE:
        put(needs_dot ? "." : "");
        put_name(link->label);
        break;
    case STEP_MEMBER:
        put(".");
        put_c_name(link->label);
        break;
    case STEP_GLOBALS:
        if (link->label)
            put_name(link->label);
        else if (out.at > line)
            put(".__globals__");
        break;
    case STEP_CLASS:
        put_arrow();
        put_c_name(peek(link->target + TYPE_NAME));
        break;
    case STEP_LOCAL:
    case STEP_CAPTURED:
        put_arrow();
        if (link->label)
            put_name(link->label);
        else
            put("(temporary)");
        open_function = link->code;
        break;
    case STEP_CLOSURE:
    case STEP_DEFAULTS:
        put_arrow();
        put(link->step == STEP_CLOSURE ? "closure of " : "defaults of ");
        put_function(link->code);
        break;
    default:
        break;
    }
    needs_dot = out.at > line;
}

static void put_from_root(uint32_t node)
{
    struct chain chain = chain_to(node);
    if (chain.nodes[0] != nodes.items[node].root) {
        /* The chain may have been cut. Keep the root, and the next link, which names a variable. */
        uint32_t top = chain.nodes[0], root = nodes.items[node].root;
        for (int i = 0; i < 1024 && nodes.items[top].parent != root; i++)
            top = nodes.items[top].parent;
        put_link(root);
        if (nodes.items[top].parent == root && top != chain.nodes[0])
            put_link(top);
        put(top == chain.nodes[0] ? "" : "...");
    }
    for (size_t i = 0; i < chain.count; i++)
        put_link(chain.nodes[i]);
}

static uintptr_t type_of(uint32_t node)
{
    return peek(link_of(node)->target + OBJECT_TYPE);
}

static bool is_instance(uint32_t node)
{
    const struct type *type =
        nodes.items[node].is_block ? NULL : object_type(link_of(node)->target);
    return type && (type->kind == KIND_EXCEPTION || (type->flags & TYPE_IS_ON_HEAP));
}

static void put_type(uint32_t node)
{
    put_c_name(peek(type_of(node) + TYPE_NAME));
    needs_dot = true;
}

/* The index in the ring of an instance of this node's class, or else the ring's length. */
static size_t place_in_ring(const struct chain *ring, uint32_t node)
{
    size_t at = is_instance(node) ? 0 : ring->count;
    while (at < ring->count && type_of(ring->nodes[at]) != type_of(node))
        at++;
    return at;
}

/*
 * Writes a reference cycle, and then the path from it to the node. Both start at the node's nearest
 * holder whose class takes part in the cycle.
 */
static void put_from_ring(uint32_t node)
{
    struct chain tail = chain_to(node), ring = chain_to(nodes.items[node].root);
    size_t owner = tail.count, start = ring.count;
    while (owner && start == ring.count)
        start = place_in_ring(&ring, tail.nodes[--owner]);
    /* The ring may have only lists and the like. Then start at its member nearest to the node. */
    for (size_t i = 0; start == ring.count && i < tail.count * ring.count; i++)
        if (tail.nodes[owner = tail.count - 1 - i / ring.count] == ring.nodes[i % ring.count])
            start = i % ring.count;
    if (start == ring.count) {
        put("a long cycle, which holds it as ...");
        owner = tail.count > 4 ? tail.count - 4 : 0;
    } else {
        bool is_whole = nodes.items[ring.nodes[0]].parent == ring.nodes[ring.count - 1];
        put_type(ring.nodes[start]);
        for (size_t i = 1; i <= ring.count; i++) {
            uint32_t member = ring.nodes[(start + i) % ring.count];
            put_link(member);
            /* A long ring mostly repeats itself, so stop when the first class comes up again. */
            bool is_back = i == ring.count || (!is_whole && is_instance(member) &&
                                               type_of(member) == type_of(ring.nodes[start]));
            if (is_back || is_instance(member)) {
                put_arrow();
                put_type(member);
            }
            if (is_back)
                break;
        }
        put(", which holds it as ");
    }
    put_type(tail.nodes[owner]);
    while (++owner < tail.count)
        put_link(tail.nodes[owner]);
}

/* Cuts out the middle of a long path. The ends say most: the variable, and the handle's field. */
static void shorten(void)
{
    if (out.at - line <= LONGEST_PATH)
        return;
    char *head_end = line + LONGEST_PATH / 2 - 3, *tail = out.at - LONGEST_PATH / 2;
    while ((*head_end & 0xc0) == 0x80)
        head_end--;
    while ((*tail & 0xc0) == 0x80)
        tail++;
    out.at = head_end;
    for (int i = 0; i < 3; i++)
        *out.at++ = '.';
    put(tail);
}

const char *path_text_of(uint32_t node)
{
    out = WRITER(line);
    open_function = needs_dot = false;
    if (nodes.items[node].is_lost)
        put_from_ring(node);
    else
        put_from_root(node);
    end_expression();
    if (out.at == line || out.at == out.end)
        return NULL;
    shorten();
    uint64_t slot = 0;
    for (const char *at = line; *at; at++)
        slot = mix(slot + (uint8_t)*at);
    while (texts.slots[slot &= texts.mask] && compare_text(texts.slots[slot], line) != 0)
        slot++;
    if (!texts.slots[slot]) {
        struct writer copy = {texts.free, texts.free + LONGEST_PATH};
        write_text(&copy, line);
        texts.slots[slot] = texts.free;
        texts.free = copy.at + 1;
    }
    return texts.slots[slot];
}
