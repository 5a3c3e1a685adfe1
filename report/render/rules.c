/*
 * Writes a suppression file that covers the report's errors and warnings, and any note that fails
 * the run, but as little else as it can.
 */
#include "base/text.h"
#include "model/apis.h"
#include "render/renderers.h"
#include "words/wording.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_NAME = 1000
};

struct draft {
    const struct finding *finding;
    const char *pattern;
    const char *from;
    uint64_t most;
};

static const char *pattern_for(const struct frame *site)
{
    const char *name =
        site->function ? site->function : text_base_name(site->file ? site->file : site->module);
    if (!name)
        return "*";
    char *pattern = pool_allocate(MAX_NAME + 8, 1),
         *end = stpcpy(pattern, site->function ? "^" : "");
    while (*name && end - pattern < MAX_NAME) {
        const char *start = name;
        uint32_t character = text_next(&name);
        /* A character that a suppression file would read as syntax becomes a wildcard. */
        if (!text_is_printable(character) || character == 0xa0 || strchr(" #=", *start))
            *end++ = '*';
        else
            end = mempcpy(end, start, (size_t)(name - start));
    }
    *end = *name ? '*' : '$';
    return pattern;
}

/* The site may be a helper, whose other callers the rule must not cover. */
static const char *condition_on_caller(const struct stack *stack)
{
    const struct frame *caller =
        stack->site + 1 < stack->depth ? stack->frames[stack->site + 1] : NULL;
    return caller && caller->function && !caller->is_foreign
               ? pool_format(" from=%s", pattern_for(caller))
               : "";
}

void render_rules(FILE *out, const struct report *report, const struct options *options)
{
    (void)options;
    LIST(struct draft *) drafts = {0};
    struct map_entry *by_text = NULL;
    FOR_EACH(item, report->findings) {
        const struct finding *finding = *item;
        if (!finding->gate.fails && !finding_matters(finding))
            continue;
        const char *pattern = pattern_for(stack_site(finding->stack));
        const char *from = condition_on_caller(finding->stack);
        void **slot = map_slot(&by_text, hash_text(hash_text(finding->kind, pattern), from),
                               hash_text(hash_text(0, finding->type.name), finding->stack->call));
        if (!*slot) {
            APPEND(drafts, *slot = pool_allocate(1, sizeof(struct draft)));
            *(struct draft *)*slot = (struct draft){finding, pattern, from, 0};
        }
        struct draft *draft = *slot;
        draft->most = finding->count > draft->most ? finding->count : draft->most;
    }
    fprintf(out, "# refaudit: %s\n", wording_summary(report));
    FOR_EACH(draft, drafts) {
        const struct finding *finding = (*draft)->finding;
        text_print(out, pool_format("# %s, at %.300s", wording_headline(finding),
                                    place_with_function(stack_site(finding->stack))));
        fputc('\n', out);
        const struct holding *lead = finding_leading_holder(finding);
        if (lead) {
            text_print(out, pool_format("# held: %.600s", wording_holding_at(lead)));
            fputc('\n', out);
        }
        /* A crash has no type of handle, and nor has a refused call that makes no handle. */
        bool has_type = !finding_is_of_process(finding) && apis_known_type(finding->type.name);
        text_print(out, pool_format("%s:%s%s call=%s max=%" PRIu64 "%s at=site",
                                    kinds[finding->kind].name, (*draft)->pattern,
                                    has_type ? pool_format(" type=%s", finding->type.name) : "",
                                    finding->stack->call, (*draft)->most, (*draft)->from));
        fputc('\n', out);
    }
}
