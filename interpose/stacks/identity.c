#include "stacks/identity.h"

#include "ledger/catalog.h"
#include "ledger/ledger.h"

#include <string.h>

static uint64_t hash_on(uint64_t hash, const char *text)
{
    while (text && *text)
        hash = mix(hash ^ (unsigned char)*text++);
    return hash;
}

static const char *text_at(ledger_ref ref)
{
    return ref ? ((const struct ledger_text *)ledger_at(ref))->bytes : NULL;
}

/* Leaves out what differs between runs: modules' numbers, and addresses of generated code. */
uint64_t stack_identity(const struct ledger_stack *stack)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        uint64_t frame = stack->frames[i];
        const char *module = catalog_frame_path(frame);
        if (module) {
            hash = mix(hash_on(hash, basename(module)) + (frame & FRAME_VALUE_MASK));
        } else if (frame >> FRAME_SHIFT == FRAME_SCRIPT && (ledger_ref)frame) {
            const struct ledger_script_line *line = ledger_at((ledger_ref)frame);
            hash = mix(hash_on(hash, text_at(line->file)) + line->line);
        }
    }
    return hash;
}
