#include "scan/python/peek.h"

#include <link.h>

static GROWING(struct span) module_data; /* highest first, the usual order of loading */
static struct region *first_region;
static uint64_t **marks; /* for each region, a bit for each word */

static int add_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + header->p_vaddr;
        struct span span = {start, start + header->p_memsz};
        size_t at = module_data.count;
        if (header->p_type == PT_LOAD && (header->p_flags & PF_W))
            PUSH(module_data, span);
        if (at == module_data.count)
            continue;
        for (; at && module_data.items[at - 1].start < start; at--)
            module_data.items[at] = module_data.items[at - 1];
        module_data.items[at] = span;
    }
    return 0;
}

void peek_prepare(void)
{
    module_data.count = module_data.capacity = 0;
    dl_iterate_phdr(add_module, NULL);
    size_t count = 1;
    first_region = regions_next(NULL);
    for (struct region *region = NULL; (region = regions_next(region));)
        count++;
    marks = scratch_take(count * sizeof *marks);
}

bool peek_is_in_module(uintptr_t address)
{
    static size_t last;
    if (last < module_data.count && span_holds(module_data.items[last], address))
        return true;
    size_t low = 0, high = address < SCAN_PAGE ? 0 : module_data.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (span_holds(module_data.items[middle], address)) {
            last = middle;
            return true;
        }
        if (module_data.items[middle].start > address)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

bool peek_is_marked(uintptr_t address)
{
    const struct region *region = region_at(address);
    const uint64_t *bits = region ? marks[region - first_region] : NULL;
    return !region || (bits && bit_is_set(bits, (address - region->span.start) / sizeof address));
}

bool peek_mark(uintptr_t address)
{
    if (peek_is_marked(address))
        return false;
    const struct region *region = region_at(address);
    uint64_t **bits = &marks[region - first_region];
    if (!*bits)
        *bits = scratch_take((region->span.end - region->span.start) / 64 + 8);
    if (*bits)
        bit_set(*bits, (address - region->span.start) / sizeof address);
    return *bits;
}
