#include "scan/paths/graph.h"

#include "scan/heaps/blocks.h"

enum {
    MOST_SAMPLES = 50000,
    MOST_CHOSEN = 1 << 17,
    MOST_LINKS = 1 << 19,
    /* Other pointers to a chosen block may be its true owners, or close a cycle. */
    MOST_REFERRERS = 16,
    LEAST_ROOM_FOR_REFERRERS = 2000,
    /* Pointers this near to a chosen global are kept too, to cover the rest of a container. */
    GLOBAL_REACH = 96,
    DIGIT_BITS = 12,
};

struct graph graph;

static struct choice {
    uint64_t *is_chosen; /* a bit for each visit */
    GROWING(uint32_t) visits;
    sighting_list global_slots;
    sighting_list by_address; /* the chosen blocks, with their starts as values */
} choice;

void graph_begin(void)
{
    graph = (struct graph){0};
    choice = (struct choice){0};
}

void graph_add_sample(struct sought *sought, ledger_ref gauge, uint32_t weight)
{
    if (graph.samples.count == MOST_SAMPLES)
        return;
    sought->is_sample = true;
    PUSH(graph.samples, (struct sample){sought, gauge, weight});
}

/* A radix sort, since qsort calls malloc. */
static void sort_by_value(sighting_list *list)
{
    static uint32_t places[(1 << DIGIT_BITS) + 1];
    struct sighting *from = list->items;
    struct sighting *to = list->count ? scratch_take(list->count * sizeof *to) : NULL;
    for (unsigned shift = 0; to && shift < FRAME_SHIFT; shift += DIGIT_BITS) {
        const uintptr_t mask = (1 << DIGIT_BITS) - 1;
        for (size_t i = 0; i < COUNT_OF(places); i++)
            places[i] = 0;
        for (size_t i = 0; i < list->count; i++)
            places[(from[i].value >> shift & mask) + 1]++;
        for (size_t i = 1; i < COUNT_OF(places); i++)
            places[i] += places[i - 1];
        for (size_t i = 0; i < list->count; i++)
            to[places[from[i].value >> shift & mask]++] = from[i];
        struct sighting *sorted = to;
        to = from;
        from = sorted;
    }
}

static size_t count_below(const sighting_list *sorted, uintptr_t value)
{
    size_t low = 0, high = sorted->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sorted->items[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_globals(const struct visit *visit)
{
    return visit->parent == NO_VISIT && visit->origin.kind == HOLDER_GLOBAL;
}

static bool is_block(const struct visit *visit)
{
    return visit->parent != NO_VISIT || visit->origin.kind == HOLDER_NONE ||
           visit->origin.kind == HOLDER_HANDLE;
}

/* Chooses the block or root in which a pointer was seen, and those that led the search to it. */
static void choose(struct sighting sighting)
{
    uintptr_t slot = trail.visits.items[sighting.visit].start + sighting.word * sizeof slot;
    for (uint32_t index = sighting.visit; index != NO_VISIT;) {
        const struct visit *visit = &trail.visits.items[index];
        if (is_globals(visit))
            PUSH(choice.global_slots, (struct sighting){slot, index, 0});
        if (bit_is_set(choice.is_chosen, index) || choice.visits.count == MOST_CHOSEN)
            return;
        bit_set(choice.is_chosen, index);
        PUSH(choice.visits, index);
        slot = visit->origin.value;
        index = visit->parent;
    }
}

static void choose_referrers(void)
{
    size_t most = 3 * choice.visits.count + LEAST_ROOM_FOR_REFERRERS;
    sort_by_value(&trail.pointers);
    for (size_t i = 0; i < choice.visits.count && choice.visits.count < most; i++) {
        const struct visit *visit = &trail.visits.items[choice.visits.items[i]];
        size_t first = count_below(&trail.pointers, visit->start);
        size_t end = is_block(visit) ? count_below(&trail.pointers, visit_span(visit).end) : first;
        for (size_t k = first; k < end && k < first + MOST_REFERRERS; k++)
            choose(trail.pointers.items[k]);
    }
}

/* A vector's end pointer may point just past its block, so that counts too. */
static bool points_at_chosen(uintptr_t value)
{
    size_t count = count_below(&choice.by_address, value + 1);
    return count &&
           value <= visit_span(&trail.visits.items[choice.by_address.items[count - 1].visit]).end;
}

static void add_link(uintptr_t slot, uintptr_t value)
{
    if (!search_may_follow(value) || scratch_holds(slot) || graph.links.count == MOST_LINKS)
        return;
    const struct sought *sample = search_sample_at(value);
    if (sample || points_at_chosen(value))
        PUSH(graph.links, (struct ledger_link){slot, sample ? sample->address : value});
}

static void add_links(void *data)
{
    const struct span *span = data;
    for (struct span rest = *span; rest.start < rest.end;) {
        struct span part = regions_written_part(rest);
        for (uintptr_t slot = part.start; slot < part.end; slot += sizeof slot)
            add_link(slot, word_at(slot));
        rest.start = part.end;
    }
    add_link(span->start, blocks_python_integer(*span));
}

static void add_node(void *data)
{
    const struct visit *visit = data;
    struct span span = visit_span(visit), block = {0};
    struct ledger_node node = {span.start, visit->origin.value,
                               .size =
                                   visit->words < UINT32_MAX / 8 ? visit->words * 8 : UINT32_MAX};
    if (!is_block(visit)) {
        node.kind = is_globals(visit) ? NODE_GLOBALS : NODE_THREAD;
    } else if (visit->parent == NO_VISIT && visit->origin.kind == HOLDER_HANDLE) {
        node.kind = NODE_UPPER;
    } else if (blocks_find(region_at(span.start), span.start, &block) == BLOCK_IN_USE) {
        node.kind = visit->origin.kind == HOLDER_NONE ? NODE_LOST_BLOCK : NODE_BLOCK;
        node.detail = word_at(span.start);
    } else {
        node.kind = NODE_STRETCH;
        node.detail = 0;
    }
    PUSH(graph.nodes, node);
    if (!is_globals(visit))
        add_links(&span);
}

static void add_links_of_globals(void)
{
    sort_by_value(&choice.global_slots);
    uintptr_t done = 0;
    for (size_t i = 0; i < choice.global_slots.count; i++) {
        struct sighting slot = choice.global_slots.items[i];
        struct span whole = visit_span(&trail.visits.items[slot.visit]);
        struct span near = {slot.value - GLOBAL_REACH, slot.value + GLOBAL_REACH};
        near.start = near.start < whole.start ? whole.start : near.start;
        near.start = near.start < done ? done : near.start;
        done = near.end = near.end > whole.end ? whole.end : near.end;
        search_try(add_links, &near);
    }
}

void graph_choose(void)
{
    choice.is_chosen = scratch_take(trail.visits.count / 8 + 8);
    for (size_t i = 0; choice.is_chosen && i < trail.slots.count; i++)
        if (!search_sample_at(trail.slots.items[i].value)->script_path)
            choose(trail.slots.items[i]);
    choose_referrers();
    for (size_t i = 0; i < choice.visits.count; i++) {
        const struct visit *visit = &trail.visits.items[choice.visits.items[i]];
        if (is_block(visit))
            PUSH(choice.by_address, (struct sighting){visit->start, choice.visits.items[i], 0});
    }
    sort_by_value(&choice.by_address);
    add_links_of_globals();
    for (size_t i = 0; i < choice.visits.count; i++)
        search_try(add_node, &trail.visits.items[choice.visits.items[i]]);
    graph.is_cut = choice.visits.count == MOST_CHOSEN || graph.links.count == MOST_LINKS;
}
