#include "symbols/tail_calls.h"

#include "base/text.h"

#include <dwarf.h>

enum {
    LONGEST_CHAIN = 4,
    MOST_STEPS = 256,
    MAX_NESTING = 64,
};

struct call_site {
    uint64_t return_address;
    Dwarf_Die callee;
};

struct function {
    bool is_read;
    LIST(struct call_site) tail_calls;
    struct map_entry *callees; /* of the calls that are not tail calls, by return address */
};

static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned gnu,
                               Dwarf_Attribute *result)
{
    return dwarf_attr(die, standard, result) ? result : dwarf_attr(die, gnu, result);
}

static void read_site(struct function *function, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    struct call_site site;
    if (!dwarf_formref_die(either(die, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
                           &site.callee))
        return;
    if (dwarf_formaddr(either(die, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
                       &site.return_address)) {
        /* Clang gives the address of a tail call's own instruction, and no return address. */
        if (dwarf_formaddr(dwarf_attr(die, DW_AT_call_pc, &attribute), &site.return_address))
            return;
        site.return_address++;
    }
    if (either(die, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &attribute))
        APPEND(function->tail_calls, site);
    else
        *(Dwarf_Die *)map_value(&function->callees, site.return_address, 0, sizeof *die) =
            site.callee;
}

static void read_sites(struct function *function, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            read_site(function, &die);
        else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            read_sites(function, &die, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

struct search {
    struct map_entry **cache;
    struct module *module;
    const char *wanted_symbol;
    const struct function *wanted;
    unsigned steps;
    size_t ways;
    size_t length;
    uint64_t path[LONGEST_CHAIN];
    uint64_t first_way[LONGEST_CHAIN];
};

static struct function *function_at(struct search *search, uint64_t address)
{
    Dwarf_Die scopes[MAX_INLINED];
    if (!address || !symbols_scopes(search->module, address, scopes))
        return NULL;
    struct function *function =
        map_value(search->cache, (uintptr_t)scopes[0].addr, 0, sizeof *function);
    if (!function->is_read)
        read_sites(function, &scopes[0], 0);
    function->is_read = true;
    return function;
}

static const char *symbol_of(Dwarf_Die *callee)
{
    Dwarf_Attribute attribute;
    const char *linkage =
        dwarf_formstring(dwarf_attr_integrate(callee, DW_AT_linkage_name, &attribute));
    return linkage ? linkage
                   : dwarf_formstring(dwarf_attr_integrate(callee, DW_AT_name, &attribute));
}

/*
 * For a callee in another file, or one that is also inlined, DWARF names only a declaration. Its
 * address then comes from the symbol table.
 */
static uint64_t address_of(struct search *search, Dwarf_Die *callee)
{
    Dwarf_Addr base, start, end;
    if (dwarf_ranges(callee, 0, &base, &start, &end) > 0)
        return start;
    return symbol_of(callee) ? symbols_address_of(search->module, symbol_of(callee)) : 0;
}

static void follow(struct search *search, Dwarf_Die callee, size_t length)
{
    const struct function *function = function_at(search, address_of(search, &callee));
    if (search->wanted ? function == search->wanted
                       : text_equal(symbol_of(&callee), search->wanted_symbol)) {
        for (size_t i = 0; !search->ways && i < length; i++)
            search->first_way[i] = search->path[i];
        search->length = search->ways++ ? search->length : length;
        return;
    }
    for (size_t i = 0; function && length < LONGEST_CHAIN && i < function->tail_calls.count &&
                       search->steps++ < MOST_STEPS;
         i++) {
        search->path[length] = function->tail_calls.items[i].return_address;
        follow(search, function->tail_calls.items[i].callee, length + 1);
    }
}

static struct frames find(struct map_entry **cache, struct module *module, uint64_t return_address,
                          struct call_target reached)
{
    struct search search = {cache, module, .wanted_symbol = reached.symbol};
    struct function *caller = function_at(&search, return_address - 1);
    const Dwarf_Die *callee = caller ? *map_slot(&caller->callees, return_address, 0) : NULL;
    search.wanted = callee ? function_at(&search, reached.address) : NULL;
    if (callee && (search.wanted || search.wanted_symbol))
        follow(&search, *callee, 0);
    LIST(struct frame) frames = {0};
    while (search.length--) {
        struct frames resolved = symbols_resolve(module, search.first_way[search.length]);
        for (size_t i = 0; i < resolved.count; i++) {
            APPEND(frames, resolved.items[i]);
            frames.items[frames.count - 1].is_tail_call = true;
            frames.items[frames.count - 1].is_ambiguous = search.ways > 1;
        }
    }
    return (struct frames){frames.items, frames.count};
}

struct frames tail_calls_between(struct map_entry **cache, struct module *module,
                                 uint64_t return_address, struct call_target reached)
{
    void **known =
        map_slot(cache, hash_number((uintptr_t)module, return_address),
                 hash_text(reached.address, reached.address ? NULL : reached.symbol) | 1);
    if (!*known) {
        *known = pool_allocate(1, sizeof(struct frames));
        *(struct frames *)*known = find(cache, module, return_address, reached);
    }
    return *(struct frames *)*known;
}
