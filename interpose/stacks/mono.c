#include "stacks/mono.h"

#include "base/settings.h"
#include "common/option_table.h"
#include "linker/image.h"
#include "stacks/depot.h"
#include "stacks/python.h"
#include "stacks/script_stack.h"

#include <errno.h>

enum {
    KNOWN_STACKS = 4096,
    DEEPEST_NESTING = 8,
};

/* The start of MonoDebugSourceLocation */
struct source_location {
    const char *file;
    uint32_t line;
};

typedef int32_t frame_visitor(void *method, int32_t offset, int32_t il_offset, int32_t is_managed,
                              void *data);

/* Each is Mono's function of that name, with mono_ before it. */
struct mono_functions {
    void *(*domain_get)(void);
    int32_t (*runtime_is_shutting_down)(void);
    void *(*threads_enter_gc_unsafe_region)(void **stack_mark);
    void (*threads_exit_gc_unsafe_region)(void *cookie, void **stack_mark);
    void (*stack_walk_no_il)(frame_visitor *visit, void *data);
    const char *(*method_get_name)(void *method);
    void *(*method_get_class)(void *method);
    const char *(*class_get_name)(void *type);
    const char *(*class_get_namespace)(void *type);
    void *(*class_get_nesting_type)(void *type);
    void *(*class_get_image)(void *type);
    const char *(*image_get_filename)(void *image);
    int32_t (*debug_enabled)(void);
    struct source_location *(*debug_lookup_source_location)(void *method, uint32_t offset,
                                                            void *domain);
    void (*debug_free_source_location)(struct source_location *location);
};

struct mono_cache {
    struct mono_functions mono;
    bool has_functions;
    size_t count;
    bool is_cut;
    struct managed_frame {
        void *method;
        uint32_t offset;
    } frames[MAX_STACK_DEPTH];
    struct known_stack {
        uint64_t key;
        struct ledger_stack *stack;
    } stacks[KNOWN_STACKS];
    struct script_line line;
    uint64_t joined[2 * MAX_STACK_DEPTH];
};

static bool find_functions(struct mono_functions *mono, const struct elf_image *elf)
{
#define FIND(name) (mono->name = elf_find_function(elf, "mono_" #name))
    return FIND(domain_get) && FIND(runtime_is_shutting_down) &&
           FIND(threads_enter_gc_unsafe_region) && FIND(threads_exit_gc_unsafe_region) &&
           FIND(stack_walk_no_il) && FIND(method_get_name) && FIND(method_get_class) &&
           FIND(class_get_name) && FIND(class_get_namespace) && FIND(class_get_nesting_type) &&
           FIND(class_get_image) && FIND(image_get_filename) && FIND(debug_enabled) &&
           FIND(debug_lookup_source_location) && FIND(debug_free_source_location);
#undef FIND
}

/* Mono's own wrappers, such as the one around a P/Invoke, do not count as managed. */
static int32_t note_frame(void *method, int32_t offset, int32_t il_offset, int32_t is_managed,
                          void *data)
{
    (void)il_offset;
    struct mono_cache *cache = data;
    if (!is_managed || !method)
        return false;
    cache->is_cut = cache->count == settings.depth;
    if (!cache->is_cut)
        cache->frames[cache->count++] = (struct managed_frame){method, (uint32_t)offset};
    return cache->is_cut;
}

/* Appends a part of a dotted name. The name never starts with a dot, even with no namespace. */
static void write_component(struct writer *writer, const char *start, const char *name)
{
    if (writer->at > start)
        write_text(writer, ".");
    write_text(writer, name ? name : "");
}

static void describe(const struct mono_functions *mono, struct managed_frame frame,
                     struct script_line *line)
{
    void *types[DEEPEST_NESTING] = {mono->method_get_class(frame.method)};
    size_t count = 1;
    while (count < DEEPEST_NESTING &&
           (types[count] = mono->class_get_nesting_type(types[count - 1])))
        count++;
    struct writer function = WRITER(line->function);
    write_component(&function, line->function, mono->class_get_namespace(types[count - 1]));
    while (count)
        write_component(&function, line->function, mono->class_get_name(types[--count]));
    write_component(&function, line->function, mono->method_get_name(frame.method));

    /* The offset is a return address, which may belong to the next line, so look one byte back. */
    struct source_location *location =
        mono->debug_enabled()
            ? mono->debug_lookup_source_location(frame.method, frame.offset - (frame.offset > 0),
                                                 mono->domain_get())
            : NULL;
    bool has_line = location && location->file;
    const char *file =
        has_line ? location->file : mono->image_get_filename(mono->class_get_image(types[0]));
    write_text(&WRITER(line->file), file ? file : "");
    line->line = has_line ? location->line : 0;
    if (location)
        mono->debug_free_source_location(location);
}

static struct ledger_stack *join(struct mono_cache *cache, const struct ledger_stack *native)
{
    const unsigned not_inherited =
        STACK_TRUNCATED | STACK_BY_LIBUNWIND | STACK_MADE_ORDERED_QUEUE | ~0U << STACK_END_SHIFT;
    struct ledger_stack wanted = {
        .function = native->function,
        .within = native->within,
        .flags = (uint16_t)((native->flags & ~not_inherited) |
                            (cache->is_cut ? STACK_TRUNCATED | WALK_END_DEPTH << STACK_END_SHIFT
                                           : WALK_END_OUTERMOST << STACK_END_SHIFT))};
    /*
     * From the first generated frame on, the native walk was a guess. A single placeholder frame
     * replaces that part.
     */
    for (; wanted.depth + 1 < native->depth &&
           native->frames[wanted.depth] >> FRAME_SHIFT != FRAME_NO_MODULE;
         wanted.depth++)
        cache->joined[wanted.depth] = native->frames[wanted.depth];
    cache->joined[wanted.depth++] = (uint64_t)FRAME_NO_MODULE << FRAME_SHIFT | 1;
    for (size_t i = 0; i < cache->count; i++) {
        describe(&cache->mono, cache->frames[i], &cache->line);
        cache->joined[wanted.depth++] = script_stack_frame(&cache->line);
    }
    return depot_intern(&wanted, cache->joined);
}

/* A new method may reuse the address of a freed one, so methods' names are part of the key. */
static uint64_t key_of(const struct mono_cache *cache, const struct ledger_stack *native)
{
    uint64_t key = 2 * (uint64_t)native->self + cache->is_cut;
    for (size_t i = 0; i < cache->count; i++) {
        key = mix(mix(key) + (uintptr_t)cache->frames[i].method) + cache->frames[i].offset;
        for (const char *name = cache->mono.method_get_name(cache->frames[i].method); *name; name++)
            key = key * 31 + (unsigned char)*name;
    }
    return key;
}

static struct ledger_stack *walk(struct mono_cache *cache, struct ledger_stack *native)
{
    cache->count = 0;
    cache->is_cut = false;
    cache->mono.stack_walk_no_il(note_frame, cache);
    if (!cache->count)
        return native;
    uint64_t key = key_of(cache, native);
    struct known_stack *known = &cache->stacks[mix(key) % KNOWN_STACKS];
    if (known->key != key || !known->stack)
        *known = (struct known_stack){key, join(cache, native)};
    else if (settings.verify_stacks && join(cache, native) != known->stack)
        ledger_stop(TROUBLE_STACK_MISMATCH, 0);
    return known->stack;
}

NOINLINE struct ledger_stack *mono_extend_stack(struct mono_cache **cache,
                                                struct ledger_stack *native)
{
    const struct image *image = image_of_machine();
    if (image && !*cache && (*cache = memory_map(sizeof **cache)))
        (*cache)->has_functions = find_functions(&(*cache)->mono, &image->elf);
    if (!image || !*cache || !(*cache)->has_functions || (native->flags & STACK_AT_EXIT))
        return native;
    const struct mono_functions *mono = &(*cache)->mono;
    if (mono->runtime_is_shutting_down() || !mono->domain_get())
        return native;
    /*
     * During a P/Invoke, Mono's collector does not wait for this thread, and the thread may not
     * take Mono's locks. So leave that state for the length of the walk.
     */
    int error_number = errno;
    void *stack_mark = NULL, *cookie = mono->threads_enter_gc_unsafe_region(&stack_mark);
    struct ledger_stack *stack = walk(*cache, native);
    mono->threads_exit_gc_unsafe_region(cookie, &stack_mark);
    errno = error_number;
    return stack;
}
