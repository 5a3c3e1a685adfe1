#include "gate/baseline.h"

#include "base/text.h"
#include "model/places.h"
#include "symbols/source.h"

known_list baseline_of_report(const struct report *report)
{
    known_list list = {0};
    FOR_EACH(item, report->findings) {
        struct finding *finding = *item;
        const struct frame *site = stack_site(finding->stack);
        APPEND(list, (struct known_finding){
                         finding->fingerprint, kinds[finding->kind].name, finding->type.name,
                         finding->stack->call, source_line(site), *site, finding->count,
                         finding->bytes, finding_matters(finding), .finding = finding});
    }
    return list;
}

enum likeness {
    SAME_TEXT_AND_COUNT,
    SAME_TEXT,
    SAME_LINE,
    SAME_FINGERPRINT,
    LIKENESSES,
};

typedef LIST(struct known_finding *) waiting;

static waiting *waiting_like(struct map_entry **map, const struct known_finding *known,
                             enum likeness likeness)
{
    uint64_t details[] = {hash_text(known->count, known->source), hash_text(0, known->source),
                          known->site.line, 0};
    return map_value(map, hash_text(0, known->fingerprint), details[likeness], sizeof(waiting));
}

/* Fingerprints leave lines out, so two leaks in one function share one. Their text tells them
 * apart. */
void baseline_pair(known_list old, known_list current)
{
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        struct map_entry *map = NULL;
        for (size_t i = old.count; i-- > 0;) {
            waiting *alike =
                old.items[i].partner ? NULL : waiting_like(&map, &old.items[i], likeness);
            if (alike)
                APPEND(*alike, &old.items[i]);
        }
        FOR_EACH(known, current) {
            waiting *candidates = known->partner ? NULL : waiting_like(&map, known, likeness);
            if (candidates && candidates->count) {
                known->partner = candidates->items[--candidates->count];
                known->partner->partner = known;
            }
        }
    }
}

/* One baseline can serve many labelled tests, each of which answers for its own share. */
static known_list relevant_part(const struct baseline *baseline, const struct report *report)
{
    struct map_entry *labels = NULL;
    bool by_label = baseline->has_labels && report->processes.count;
    FOR_EACH(process, report->processes) {
        by_label &= (*process)->label != NULL;
        *map_slot(&labels, hash_text(0, (*process)->label), 0) = *process;
    }
    known_list part = {0};
    FOR_EACH(item, baseline->findings) {
        struct known_finding known = *item;
        known.count = by_label ? 0 : known.count;
        FOR_EACH(share, known.by_process)
            if (by_label && *map_slot(&labels, hash_text(0, share->name), 0))
                known.count += share->count;
        if (known.count)
            APPEND(part, known);
    }
    return part;
}

static int64_t *growth_of(struct map_entry **growth, const struct known_finding *known)
{
    return map_value(growth, hash_text(0, known->fingerprint), 0, sizeof(int64_t));
}

/* The baseline may be from a release that blamed another of the same handles' acquires. */
static void follow_blame(known_list old, known_list current)
{
    struct map_entry *unclaimed = NULL;
    FOR_EACH(known, old)
        *growth_of(&unclaimed, known) = 1;
    FOR_EACH(known, current)
        *growth_of(&unclaimed, known) = *growth_of(&unclaimed, known) ? -1 : 0;
    FOR_EACH(known, current) {
        const struct finding *finding = known->finding;
        FOR_EACH(rival, finding->rivals) {
            struct known_finding as_rival = {
                .fingerprint = fingerprint_of(finding->kind, known->type, *rival)};
            if (*growth_of(&unclaimed, &as_rival) == 1)
                *map_slot(&unclaimed, hash_text(0, as_rival.fingerprint), 1) =
                    (void *)known->fingerprint;
        }
    }
    FOR_EACH(known, old) {
        const char *now = *map_slot(&unclaimed, hash_text(0, known->fingerprint), 1);
        known->fingerprint = now ? now : known->fingerprint;
    }
}

void baseline_apply(const struct baseline *baseline, struct report *report)
{
    known_list old = relevant_part(baseline, report), current = baseline_of_report(report);
    follow_blame(old, current);
    baseline_pair(old, current);
    /* A rebuild can split or join the stacks behind a fingerprint, so their sum decides. */
    struct map_entry *growth = NULL;
    FOR_EACH(known, old)
        *growth_of(&growth, known) -= (int64_t)(known->count % (UINT64_C(1) << 40));
    FOR_EACH(known, current)
        *growth_of(&growth, known) += (int64_t)(known->count % (UINT64_C(1) << 40));

    FOR_EACH(known, current) {
        struct finding *finding = known->finding;
        finding->baseline_count = known->partner ? known->partner->count : 0;
        bool is_known =
            *growth_of(&growth, known) <= 0 || finding->count <= finding->baseline_count;
        finding->baseline = is_known         ? BASELINE_KNOWN
                            : known->partner ? BASELINE_GROWN
                                             : BASELINE_NEW;
    }
    FOR_EACH(known, old)
        if (!known->partner && known->matters && *growth_of(&growth, known) < 0 && report->calls &&
            !report->problems.count)
            APPEND(report->fixed,
                   pool_format("%s of %s %s from %s at %s", known->kind, text_number(known->count),
                               known->type, known->call, place_with_function(&known->site)));
}
