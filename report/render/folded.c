/* Folded stacks, for flame graph tools: outermost frame first, weighted by count. */
#include "base/text.h"
#include "render/renderers.h"
#include "words/wording.h"

#include <inttypes.h>

static void as_hex(FILE *out, char character)
{
    fprintf(out, "\\x%02x", character);
}

void render_folded(FILE *out, const struct report *report, const struct options *options)
{
    (void)options;
    FOR_EACH(item, report->findings) {
        const struct finding *finding = *item;
        if (!finding_matters(finding) && !finding->fails_gate)
            continue;
        text_print_escaped(out, pool_format("%s %s", kinds[finding->kind].name, finding->type.name),
                           ";", as_hex);
        for (size_t i = finding->stack->depth; i-- > 0;) {
            fputc(';', out);
            text_print_escaped(out, place_as_caller(finding->stack->frames[i]), ";", as_hex);
        }
        fputc(';', out);
        text_print_escaped(out, finding->stack->call, ";", as_hex);
        fprintf(out, " %" PRIu64 "\n", finding->count);
    }
}
