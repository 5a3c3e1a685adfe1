#include "symbols/code/outline.h"

#include "symbols/stacks.h"
#include "symbols/symbols.h"

enum {
    KEY_PLACE,
    KEY_UNIT,
    KEY_STACK,
};

struct start {
    const char *file; /* compared as a pointer, since libdw has one copy of each name for a unit */
    int line;
};

typedef LIST(struct start) start_list;

static struct start start_of(Dwarf_Die *function)
{
    struct start start = {dwarf_decl_file(function), 0};
    dwarf_decl_line(function, &start.line);
    return start;
}

static int add_start(Dwarf_Die *function, void *starts)
{
    APPEND(*(start_list *)starts, start_of(function));
    return DWARF_CB_OK;
}

static int compare_starts(const void *left_start, const void *right_start)
{
    const struct start *left = left_start, *right = right_start;
    return left->file != right->file ? ORDER((uintptr_t)left->file, (uintptr_t)right->file)
                                     : ORDER(left->line, right->line);
}

static uint32_t find_above(struct map_entry **outline, Dwarf_Die *function)
{
    start_list *starts = map_value(outline, (uintptr_t)function->cu, KEY_UNIT, sizeof *starts);
    Dwarf_Die unit;
    if (!starts->count && dwarf_diecu(function, &unit, NULL, NULL)) {
        dwarf_getfuncs(&unit, add_start, starts, 0);
        SORT(*starts, compare_starts);
    }
    struct start own = start_of(function);
    size_t low = 0, high = starts->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_starts(&starts->items[middle], &own) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && starts->items[low - 1].file == own.file ? (uint32_t)starts->items[low - 1].line
                                                          : 0;
}

void outline_read(struct map_entry **outline, struct recording *recording, ledger_ref stack,
                  size_t frame_count)
{
    if (!map_add(outline, stack, KEY_STACK))
        return;
    const struct ledger_stack *raw = ledger_get(recording->file, stack, LEDGER_STACK);
    for (size_t i = 0; raw && i < raw->depth && i < frame_count; i++) {
        struct module *module = stacks_module(recording, raw->frames[i]);
        if (!module)
            continue;
        uint64_t address = raw->frames[i] & FRAME_VALUE_MASK;
        struct frames frames = symbols_resolve(module, address);
        Dwarf_Die scopes[MAX_INLINED];
        size_t count = symbols_scopes(module, address - 1, scopes);
        for (size_t k = 0; k < count && k < frames.count; k++)
            *map_slot(outline, frames.items[k].place, KEY_PLACE) =
                (void *)(uintptr_t)find_above(outline, &scopes[count - 1 - k]);
    }
}

uint32_t outline_function_above(struct map_entry **outline, uint64_t place)
{
    return (uint32_t)(uintptr_t)*map_slot(outline, place, KEY_PLACE);
}
