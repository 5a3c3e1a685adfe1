#include "scan/paths/graph_record.h"

#include "ledger/catalog.h"
#include "ledger/ledger.h"
#include "scan/paths/graph.h"

#include <string.h>

enum {
    PIECE_SIZE = 16 << 10,
    KNOWN_TEXTS = 256,
};

static struct known_text {
    const char *text;
    ledger_ref ref;
} known_texts[KNOWN_TEXTS];

/*
 * Encodes an address in a module as the ledger does a frame. Any other value becomes 0, since it is
 * the program's data, which the ledger must not hold.
 */
static uint64_t as_frame(uintptr_t address)
{
    struct image *image = address && !region_at(address) ? image_at(address) : NULL;
    return image && image->elf.end
               ? (uint64_t)catalog_module(image) << FRAME_SHIFT | (address - image->elf.bias)
               : 0;
}

static ledger_ref add_path_text(const char *text)
{
    struct known_text *known = &known_texts[mix((uintptr_t)text) % KNOWN_TEXTS];
    if (text && known->text != text && ledger_try_reserve(PIECE_SIZE))
        *known = (struct known_text){text, ledger_add_text(text)};
    return known->text == text ? known->ref : 0;
}

static void add_samples(void)
{
    memset(known_texts, 0, sizeof known_texts);
    for (size_t i = 0; i < graph.samples.count; i++) {
        const struct sample *sample = &graph.samples.items[i];
        const struct sought *sought = sample->sought;
        PUSH(graph.nodes,
             (struct ledger_node){sought->address, sample->gauge, sample->weight,
                                  add_path_text(sought->script_path), sought->slots, NODE_HANDLE,
                                  sought->is_in_cycle ? NODE_IS_IN_CYCLE : 0, 0});
    }
}

static void add_frames(const struct unwound_stack *stack)
{
    for (size_t i = 0; stack && i + 1 < stack->depth; i++) {
        const struct unwound_frame *frame = &stack->frames[i];
        uintptr_t size = frame[1].stack_pointer - frame->stack_pointer;
        if (size > UINT32_MAX)
            return;
        PUSH(graph.nodes, (struct ledger_node){frame->stack_pointer, as_frame(frame->address),
                                               (uint32_t)size, .kind = NODE_FRAME});
    }
}

static ledger_ref add_pieces(const void *items, size_t size)
{
    ledger_ref first = 0, *link = &first;
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done < PIECE_SIZE ? size - done : PIECE_SIZE;
        if (!(*link = ledger_allocate(NULL, sizeof(struct ledger_piece) + part)))
            return 0;
        struct ledger_piece *piece = ledger_at(*link);
        piece->size = part;
        memcpy(piece->words, (const char *)items + done, part);
        ledger_publish(&piece->head, LEDGER_PIECE, 0);
        link = &piece->next;
    }
    return first;
}

void graph_record(enum ledger_search_cause cause, const struct unwound_stack *frames)
{
    for (size_t i = 0; i < graph.nodes.count; i++) {
        struct ledger_node *node = &graph.nodes.items[i];
        if (node->kind == NODE_BLOCK || node->kind == NODE_LOST_BLOCK)
            node->detail = as_frame(node->detail);
        if (node->kind == NODE_GLOBALS)
            node->detail = as_frame(node->address);
    }
    add_frames(frames);
    add_samples();
    size_t nodes_size = graph.nodes.count * sizeof *graph.nodes.items;
    size_t links_size = graph.links.count * sizeof *graph.links.items;
    /* Allow for waste: a piece that does not fit in the ledger's granule leaves its end unused. */
    if (!ledger_try_reserve((nodes_size + links_size) / 8 * 9 + PIECE_SIZE))
        return;
    ledger_ref nodes = add_pieces(graph.nodes.items, nodes_size);
    ledger_ref links = add_pieces(graph.links.items, links_size);
    ledger_ref ref = ledger_allocate(NULL, sizeof(struct ledger_search));
    if (!ref)
        return;
    struct ledger_search *search = ledger_at(ref);
    search->ms = ledger_now_ms();
    search->nodes = nodes;
    search->links = links;
    search->saw_every_slot = trail.saw_every_slot && !graph.is_cut;
    ledger_publish(&search->head, LEDGER_SEARCH, cause);
}
