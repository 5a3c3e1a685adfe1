#include "words/failures.h"

#include "base/text.h"
#include "words/wording.h"

enum {
    PLACES_NAMED = 3
};

static int compare_lines(const void *left, const void *right)
{
    const struct frame *one = *(const struct frame *const *)left,
                       *other = *(const struct frame *const *)right;
    int order = ORDER(hash_text(0, one->file), hash_text(0, other->file));
    return order ? order : ORDER(one->line, other->line);
}

static const char *places_of(const struct failure_fold *fold)
{
    LIST(const struct frame *) sites = {0};
    struct map_entry *seen = NULL;
    FOR_EACH(finding, fold->findings)
        if (map_add(&seen, stack_site(finding->stack)->place, 0))
            APPEND(sites, stack_site(finding->stack));
    if (sites.count > PLACES_NAMED)
        return pool_format("%zu lines", sites.count);
    SORT(sites, compare_lines);
    const char *text = NULL;
    for (size_t i = 0; i < sites.count; i++) {
        const struct frame *site = sites.items[i];
        bool is_same_file = i && site->line && text_equal(site->file, sites.items[i - 1]->file);
        text = text_joined(text, i + 1 == sites.count ? " and " : ", ",
                           is_same_file ? pool_format("%u", site->line) : place_location(site));
    }
    return text;
}

const char *failures_headline(const struct failure_fold *fold)
{
    const struct finding *first = fold->findings.items;
    const char *condition = pool_format("if %s fails", wording_failure(fold->failures.items[0])),
               *type = first->type.name;
    if (first->kind != KIND_LEAK)
        return pool_format("%s%s %s", condition,
                           finding_is_of_process(first) || first->was_never_made ? "," : ":",
                           wording_fact(first));
    uint64_t count = 0;
    FOR_EACH(finding, fold->findings) {
        count += finding->count;
        type = text_equal(type, finding->type.name) ? type : "handles";
    }
    return pool_format("%s, %s %s from %s %s leaked", condition, text_number(count), type,
                       places_of(fold), count == 1 ? "is" : "are");
}
