#include "calls/quirk.h"

struct physical_memory_description {
    uint32_t structure_type;
    const void *next;
    uint32_t flags;
    size_t size;
};

void level_zero_physical_memory(struct call *call)
{
    const struct physical_memory_description *description = (const void *)call_argument(call, 2);
    call->operation.bytes = description ? description->size : 0;
}
