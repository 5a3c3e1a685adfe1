/* Folded stacks, for flame graph tools: outermost frame first, weighted by count or by bytes. */
#include "base/text.h"
#include "render/renderers.h"
#include "words/wording.h"

#include <inttypes.h>

static void as_hex(FILE *out, char character)
{
    fprintf(out, "\\x%02x", character);
}

static void put_line(FILE *out, const char *root, const struct stack *stack, uint64_t weight)
{
    text_print_escaped(out, root, ";", as_hex);
    for (size_t i = stack->depth; i-- > 0;) {
        fputc(';', out);
        text_print_escaped(out, place_as_caller(stack->frames[i]), ";", as_hex);
    }
    fputc(';', out);
    text_print_escaped(out, stack->call, ";", as_hex);
    fprintf(out, " %" PRIu64 "\n", weight);
}

void render_folded(FILE *out, const struct report *report, const struct options *options)
{
    (void)options;
    FOR_EACH(item, report->findings) {
        const struct finding *finding = *item;
        if (finding_matters(finding) || finding->gate.fails)
            put_line(out, pool_format("%s %s", kinds[finding->kind].name, finding->type.name),
                     finding->stack, finding->count);
    }
}

void render_folded_bytes(FILE *out, const struct report *report, const struct options *options)
{
    (void)options;
    if (!report->peak) {
        complain("folded-bytes is empty, since no peak of memory was recorded");
        return;
    }
    /* The peak lists only the largest stacks. One more line keeps the graph as wide as the peak. */
    uint64_t unnamed = report->peak->bytes;
    FOR_EACH(holding, report->peak->stacks) {
        put_line(out, holding->type.name, holding->stack, holding->bytes);
        unnamed -= holding->bytes;
    }
    if (unnamed)
        fprintf(out, "smaller stacks %" PRIu64 "\n", unnamed);
}
