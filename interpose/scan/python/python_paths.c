#include "scan/python/python_paths.h"

#include "scan/heaps/blocks.h"
#include "scan/paths/graph.h"
#include "scan/python/garbage.h"
#include "scan/python/path_text.h"

/* The first holder to be found is named, so the likelier ones are read first. */
enum stage {
    FROM_MAIN, /* and from the running frames */
    FROM_OWN_MODULES,
    FROM_LARGE_CONTAINERS, /* the rest of the program's large ones, which could starve others */
    FROM_LIBRARIES,
    FROM_LIBRARY_CODE, /* libraries' classes and functions, which are many and seldom hold any */
    FROM_GARBAGE,
    FROM_AFAR, /* what lies deep inside an extension */
    STAGES,
};

enum {
    /*
     * A hop follows a pointer in an extension's memory. A tensor is two hops from the address of
     * its data.
     */
    MOST_NEAR_HOPS = 3,
    MOST_PLAIN_HOPS = 2,
    QUEUES_OF_STAGE = MOST_NEAR_HOPS + 1,
    QUEUES = STAGES * QUEUES_OF_STAGE,
    /* The work is counted in links that are looked at, and each queue has a limit of its own. */
    WORK_FOR_A_NODE = 4,
    WORK_IN_PROGRAM = 1 << 20,
    WORK_FOR_A_SAMPLE = 64,
    PROMPT_SLICES = 2,
    WORK_IN_LIBRARIES = 1 << 18,
    WORK_IN_LIBRARY_HOPS = 1 << 15,
    LEAST_GARBAGE_SOUGHT = 1 << 14,
    GARBAGE_FOR_A_SAMPLE = 4,
    /* So many words in a row that are no addresses mean that a block is an array of numbers. */
    MOST_PLAIN_WORDS = 64,
    SMALL_BLOCK = 1024,
    MOST_OBJECT_PREFIX = 32,
    STATE_SEARCHED = 8 << 10,
    THREAD_NEXT = 8,
    THREAD_INTERPRETER = 16,
    OWNED_BY_C_STACK = 3,
    MOST_THREADS = 4096,
    MOST_FRAMES = 1024,
    FIRST_GLOBALS = 12, /* a module's name and file are among these */
};

struct holder {
    struct sought *sample;
    uint32_t node;
};

static struct {
    struct queue {
        GROWING(uint32_t) nodes;
        size_t next;
        ptrdiff_t work_left;
    } queues[QUEUES];
    GROWING(struct holder) holders;
    size_t queue;
    uint32_t node;
    bool has_sought_garbage;
} walk;

/* A sample's script_path from when its holder is found until its path is written. */
static const char claimed[] = "";

static enum stage current_stage(void)
{
    return (enum stage)(walk.queue / QUEUES_OF_STAGE);
}

static bool is_in_library(void)
{
    return current_stage() == FROM_LIBRARIES || current_stage() == FROM_LIBRARY_CODE;
}

static size_t queue_at(enum stage stage, size_t hops)
{
    return (size_t)stage * QUEUES_OF_STAGE + (hops < MOST_NEAR_HOPS ? hops : MOST_NEAR_HOPS);
}

static size_t current_hops(void)
{
    return walk.queue % QUEUES_OF_STAGE;
}

static struct node *enqueue(size_t queue, uint32_t parent, struct link link)
{
    uint32_t node = walk.queues[queue].work_left > 0 ? nodes_add(parent, link) : NO_NODE;
    if (node == NO_NODE)
        return NULL;
    PUSH(walk.queues[queue].nodes, node);
    return &nodes.items[node];
}

/*
 * If the value is a sampled handle that has no holder yet, makes the current node its holder.
 * Returns whether the value is a handle.
 */
static bool claim(uintptr_t value)
{
    struct sought *sample = search_sample_at(value);
    if (sample && !sample->script_path) {
        PUSH(walk.holders, (struct holder){sample, walk.node});
        sample->script_path = scratch_ran_out() ? NULL : claimed;
    }
    return sample || search_is_opaque(value);
}

static bool is_installed(uintptr_t file)
{
    return !text_length(file) || text_contains(file, "-packages/") ||
           text_contains(file, "/lib/python3") || text_contains(file, "/lib64/python3");
}

static void add_globals(uintptr_t dict)
{
    if (!peek_mark(dict))
        return;
    uintptr_t name = links_look_up(dict, "__name__", FIRST_GLOBALS);
    bool is_main = !text_length(name) || text_is(name, "__main__");
    enum stage stage = is_main ? (is_in_library() ? FROM_LIBRARIES : FROM_MAIN)
                       : is_installed(links_look_up(dict, "__file__", FIRST_GLOBALS))
                           ? FROM_LIBRARIES
                           : FROM_OWN_MODULES;
    struct node *node = enqueue(queue_at(stage, 0), NO_NODE,
                                (struct link){dict, is_main ? 0 : name, 0, STEP_GLOBALS});
    if (node)
        node->is_marked = true;
}

/*
 * Whether a Python object starts here. A C++ object may also have a Python type in its second word,
 * but its first word is then no reference count.
 */
static bool starts_object(uintptr_t address)
{
    uintptr_t references = peek(address);
    return references && !peek_can_read(references) && object_type(address);
}

static bool has_vtable(uintptr_t address)
{
    return peek_is_in_module(peek(address));
}

/*
 * Queues a block of an extension's memory. Beyond the first hops, it must be a C++ object with a
 * vtable, or the items of a vector in such an object. An autograd graph is made of those. The lists
 * of an allocator or a map are not, nor is a tensor's data, whose unused bytes may be stale
 * pointers. If the link may be a vector's pointer to its items, its label is where they end.
 */
static void add_block(struct link link)
{
    bool is_near = current_stage() != FROM_AFAR && current_hops() < MOST_NEAR_HOPS;
    if (!is_near && is_in_library())
        return;
    struct region *region = region_at(link.target);
    struct span block;
    if (span_holds(region->stack, link.target) ||
        blocks_find(region, link.target, &block) != BLOCK_IN_USE ||
        !span_holds(block, link.target) || region_is_marked(region, block.start, MARK_BLOCK) ||
        search_is_opaque(block.start) || search_is_in_driver(peek(block.start)) ||
        search_is_in_driver(peek(link.target)))
        return;
    bool is_vector =
        link.target == block.start && link.label > block.start && link.label <= block.end;
    bool may_be_anything = is_near && current_hops() < MOST_PLAIN_HOPS;
    if (block.end - block.start <= SMALL_BLOCK)
        link.target = block.start;
    if (peek_is_marked(link.target) || !(may_be_anything || is_vector || has_vtable(link.target)))
        return;
    /*
     * Never read a Python object as plain memory: its header leads to its neighbours in the
     * collector's list.
     */
    for (uintptr_t at = block.start; at < block.end && at <= block.start + MOST_OBJECT_PREFIX;
         at += GC_HEADER)
        if (starts_object(at))
            return;
    link.label = is_vector ? link.label : block.end;
    struct node *node = enqueue(is_near ? walk.queue + 1 : queue_at(FROM_AFAR, 0), walk.node, link);
    if (node)
        node->is_block = true;
}

static void add_object(struct link link, const struct type *type)
{
    enum stage stage = current_stage();
    /*
     * A key costs a hop. An object that is used as a key, as a parameter is in an optimiser, mostly
     * has its owner elsewhere.
     */
    size_t hops = current_hops() + (link.step == STEP_NATIVE || link.step == STEP_IN_KEYS);
    if (type->kind == KIND_INTEGER) {
        /* An integer may be a mere copy of the address, so queue it last, after any real owner. */
        if (search_sample_at(integer_value(link.target)))
            enqueue(queue_at(stage, MOST_NEAR_HOPS), walk.node, link);
        return;
    }
    if (type->kind != KIND_OTHER && type->kind < KIND_DICT)
        return;
    if (walk.node != NO_NODE && nodes.items[walk.node].is_block) {
        /*
         * A pointer from an extension's block to an object may be stale or borrowed: try it last.
         */
        if (!is_in_library())
            enqueue(queue_at(FROM_AFAR, 1), walk.node, link);
        return;
    }
    /*
     * A lost object may point to one that is in use. Tracked objects that are lost too have their
     * nodes already, from garbage.c, so do not follow a link to any tracked one.
     */
    bool is_tracked = (type->flags & TYPE_IS_COLLECTED) && peek(link.target - GC_HEADER);
    if (walk.node != NO_NODE && nodes.items[walk.node].is_lost && is_tracked)
        return;
    if (stage == FROM_LIBRARIES && (type->kind == KIND_CLASS || type->kind == KIND_FUNCTION))
        stage = FROM_LIBRARY_CODE;
    enqueue(queue_at(stage, hops), link.step == STEP_CLASS ? NO_NODE : walk.node, link);
}

static void follow(struct link link)
{
    walk.queues[walk.queue].work_left--;
    if ((link.step == STEP_NATIVE && claim(link.target)) || peek_is_marked(link.target))
        return;
    const struct type *type =
        link.step != STEP_NATIVE || starts_object(link.target) ? object_type(link.target) : NULL;
    if (link.step == STEP_GLOBALS)
        add_globals(link.target);
    else if (type)
        add_object(link, type);
    else if (link.step == STEP_NATIVE && link.target % sizeof link.target == 0)
        add_block(link);
}

static void read_block(struct span block)
{
    bool may_have_vectors = has_vtable(block.start);
    for (uintptr_t at = block.start, plain_words = 0;
         at < block.end && plain_words < MOST_PLAIN_WORDS && walk.queues[walk.queue].work_left > 0;
         at += sizeof at) {
        uintptr_t value = word_at(at);
        bool may_be_address = value - SCAN_PAGE < FRAME_VALUE_MASK && !scratch_holds(at);
        plain_words = may_be_address ? 0 : plain_words + 1;
        if (may_be_address)
            follow(
                (struct link){value, may_have_vectors ? peek(at + sizeof at) : 0, 0, STEP_NATIVE});
    }
}

static void read_again_later(void)
{
    struct queue *queue = &walk.queues[walk.queue];
    queue->work_left -= SLICE / 4;
    if (current_stage() < FROM_LARGE_CONTAINERS && nodes.items[walk.node].slice >= PROMPT_SLICES)
        queue = &walk.queues[queue_at(FROM_LARGE_CONTAINERS, current_hops())];
    PUSH(queue->nodes, walk.node);
}

static void read_node(void)
{
    struct node *node = &nodes.items[walk.node];
    uintptr_t target = node->link.target;
    walk.queues[walk.queue].work_left -= WORK_FOR_A_NODE;
    if (!node->is_marked && !peek_mark(target))
        return;
    node->is_marked = true;
    if (node->is_block)
        read_block((struct span){target, node->link.label});
    else if (object_is(target, KIND_INTEGER))
        claim(integer_value(target));
    else if (links_of_object(target, node->slice++, follow))
        read_again_later();
}

static void add_garbage(void)
{
    size_t first = nodes.count, unnamed = graph.samples.count - walk.holders.count;
    walk.has_sought_garbage = true;
    garbage_add_nodes(LEAST_GARBAGE_SOUGHT + GARBAGE_FOR_A_SAMPLE * unnamed);
    for (size_t node = first; node < nodes.count; node++) {
        peek_mark(nodes.items[node].link.target);
        PUSH(walk.queues[queue_at(FROM_GARBAGE, 0)].nodes, (uint32_t)node);
    }
}

static void read_queues(void *unused)
{
    (void)unused;
    for (walk.queue = 0; walk.queue < QUEUES && walk.holders.count < graph.samples.count;) {
        struct queue *queue = &walk.queues[walk.queue];
        if (current_stage() == FROM_GARBAGE && !walk.has_sought_garbage)
            add_garbage();
        if (queue->next == queue->nodes.count || queue->work_left <= 0) {
            walk.queue++;
            continue;
        }
        while (queue->next < queue->nodes.count && queue->work_left > 0 &&
               walk.holders.count < graph.samples.count) {
            walk.node = queue->nodes.items[queue->next++];
            read_node();
        }
        walk.queue = 0;
    }
}

/* Outermost first, since a caller's variable is a better name than the callee's parameter. */
static void add_frames_of(uintptr_t thread)
{
    static uintptr_t frames[MOST_FRAMES];
    const struct python_layout *layout = interpreter.layout;
    if (layout->thread.c_frame >= 0)
        thread = peek(thread + (size_t)layout->thread.c_frame);
    size_t count = 0;
    for (uintptr_t frame = peek(thread + (size_t)layout->thread.frame);
         frame && count < MOST_FRAMES; frame = peek(frame + (size_t)layout->frame.previous))
        frames[count++] = frame;
    while (count--)
        if (layout->frame.owner < 0 ||
            peek_byte(frames[count] + (size_t)layout->frame.owner) < OWNED_BY_C_STACK)
            links_of_frame(frames[count], follow);
}

static void add_frames(void *unused)
{
    (void)unused;
    uintptr_t thread = interpreter.first_thread;
    for (int i = 0; i < MOST_THREADS && peek(thread + THREAD_INTERPRETER) == interpreter.state;
         i++, thread = peek(thread + THREAD_NEXT))
        add_frames_of(thread);
}

static void add_module(struct link link)
{
    if (object_is(link.target, KIND_MODULE))
        links_of_object(link.target, 0, follow);
}

/* sys.modules is recognised by its contents, since it moves even between patch releases. */
static void add_modules(void *unused)
{
    (void)unused;
    for (size_t offset = 0; offset < STATE_SEARCHED; offset += sizeof offset) {
        uintptr_t dict = peek(interpreter.state + offset);
        if (object_is(links_look_up(dict, "sys", FIRST_GLOBALS), KIND_MODULE)) {
            links_of_object(dict, 0, add_module);
            return;
        }
    }
}

static void survey_blocks(void *unused)
{
    (void)unused;
    blocks_survey();
}

static void count_keys(void *holder)
{
    path_text_count_keys(((const struct holder *)holder)->node);
}

static void write_path(void *data)
{
    const struct holder *holder = data;
    holder->sample->script_path = path_text_of(holder->node);
    holder->sample->is_in_cycle = holder->sample->script_path && nodes.items[holder->node].is_lost;
}

void python_paths_prepare(void)
{
    interpreter = graph.samples.count ? python_interpreter() : (struct python_interpreter){0};
    if (interpreter.state)
        peek_prepare();
}

void python_paths_find(void)
{
    if (!interpreter.state || scratch_ran_out() || !objects_begin())
        return;
    nodes = (struct nodes){0};
    walk = (__typeof__(walk)){.node = NO_NODE};
    for (walk.queue = QUEUES; walk.queue--;)
        walk.queues[walk.queue].work_left =
            !is_in_library() ? WORK_IN_PROGRAM + WORK_FOR_A_SAMPLE * (ptrdiff_t)graph.samples.count
            : current_hops() || current_stage() == FROM_LIBRARY_CODE ? WORK_IN_LIBRARY_HOPS
                                                                     : WORK_IN_LIBRARIES;
    walk.queue = 0;
    while (!search_try(survey_blocks, NULL))
        continue;
    search_try(add_modules, NULL);
    search_try(add_frames, NULL);
    /* A fault loses only the rest of the node that was being read. */
    while (!search_try(read_queues, NULL))
        continue;
    bool can_write = path_text_begin(walk.holders.count);
    for (size_t i = 0; i < walk.holders.count; i++) {
        walk.holders.items[i].sample->script_path = NULL;
        if (can_write)
            search_try(count_keys, &walk.holders.items[i]);
    }
    for (size_t i = 0; can_write && i < walk.holders.count; i++)
        search_try(write_path, &walk.holders.items[i]);
}
