#include "diagnose/evidence/why.h"

#include "base/text.h"
#include "model/places.h"

/* What became of the references that a finding's call took, over all of its handles. */
struct totals {
    uint64_t unmatched;
    uint64_t released;            /* on the leaked handles */
    uint64_t released_on_healthy; /* as far as they could be counted */
    const struct stack *release;
    bool has_other_releases;
    bool has_healthy;
    int64_t patterns_left_out; /* patterns that have the call, but are not in these numbers */
    struct map_entry *seen;
};

static void count_in(struct totals *totals, struct call_patterns *patterns,
                     struct evidence evidence)
{
    const struct culprit *culprit = evidence.culprit;
    uint64_t stack = culprit->stack->key;
    uint64_t released = culprit->taken - culprit->unmatched;
    totals->unmatched += culprit->unmatched * evidence.handles;
    totals->released += released * evidence.handles;
    if (!totals->release)
        totals->release = culprit->usual_release;
    totals->has_other_releases |=
        released > culprit->released_here ||
        (culprit->usual_release &&
         stack_site(culprit->usual_release)->place != stack_site(totals->release)->place);
    if (map_add(&totals->seen, 0, stack))
        totals->patterns_left_out +=
            call_patterns_totals(patterns, culprit->entry->stack)->pattern_count;
    totals->patterns_left_out -= map_add(&totals->seen, (uintptr_t)evidence.pattern, stack);

    /* A last release that the driver refused leaves a balanced pattern, though no handle ended. */
    if (!culprit->is_released_on_match || !evidence.site->ended)
        return;
    totals->has_healthy = true;
    if (evidence.pattern->blame->has_one_balanced_pattern &&
        map_add(&totals->seen, (uintptr_t)evidence.site, stack)) {
        totals->released_on_healthy += evidence.site->ended * culprit->taken;
        totals->patterns_left_out--;
    }
}

static const char *word_numbers(const struct totals *totals, uint64_t released)
{
    uint64_t unmatched = totals->unmatched;
    return pool_format(
        "%s of %s references taken here were released%s at %s; %s not", text_number(released),
        text_number(released + unmatched), totals->has_other_releases ? ", some" : "",
        place_location(stack_site(totals->release)),
        unmatched > 1 ? pool_format("these %s were", text_number(unmatched)) : "this one was");
}

static const char *word(const struct totals *totals, struct evidence evidence)
{
    const struct blame *blame = evidence.pattern->blame;
    if (evidence.lead != evidence.culprit->stack && evidence.others_ended_well)
        return pool_format(
            "%s that other callers got from %s were released; those from this call were not",
            text_number(evidence.others_ended_well),
            place_as_caller(stack_site(evidence.culprit->stack)));
    if (blame->has_surviving_owner)
        return "the object that this call gave a reference to still has it";
    if (blame->confidence == CONFIDENCE_UNSURE)
        return "the evidence does not tell which of these references the releases gave back";
    uint64_t released = totals->released + totals->released_on_healthy;
    if (totals->release && released && totals->patterns_left_out <= 0)
        return word_numbers(totals, released);
    if (totals->release && totals->has_healthy)
        return pool_format(
            "on handles that ended well, the reference taken here was released at %s",
            place_location(stack_site(totals->release)));
    if (totals->release && totals->released)
        return pool_format("on the leaked handles, %s", word_numbers(totals, totals->released));
    if (evidence.culprit->is_stray)
        return "other handles ended well, and none of them went through this call";
    return blame->acquires.count > 1 ? "each release of this handle goes with another of its "
                                       "references; --verbose lists them"
                                     : NULL;
}

void why_add(struct map_entry **totals, struct call_patterns *patterns, struct finding *finding,
             struct evidence evidence)
{
    struct totals *own = map_value(totals, (uintptr_t)finding, 0, sizeof *own);
    count_in(own, patterns, evidence);
    /* The least sure handles set a finding's confidence, so their reason is the one shown. */
    bool is_unsure = evidence.pattern->blame->confidence == CONFIDENCE_UNSURE;
    const char *why =
        is_unsure || finding->blame.confidence != CONFIDENCE_UNSURE ? word(own, evidence) : NULL;
    if (why)
        finding->blame.why = why;
}
