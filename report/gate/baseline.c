#include "gate/baseline.h"

#include "base/text.h"
#include "model/places.h"
#include "symbols/source.h"

#include <ctype.h>
#include <string.h>

/* A compiler that merges equal functions gives the line of the heading, which says nothing. */
static const char *telling_text(const struct frame *site)
{
    const char *text = source_line(site);
    bool is_heading = text && site->function && !site->language && strstr(text, site->function) &&
                      !strchr(text, ';');
    return is_heading ? NULL : text;
}

known_list baseline_of_report(const struct report *report)
{
    known_list list = {0};
    FOR_EACH(item, report->findings) {
        struct finding *finding = *item;
        const struct frame *site = stack_site(finding->stack);
        APPEND(list, (struct known_finding){
                         finding->fingerprint, kinds[finding->kind].name, finding->type.name,
                         finding->stack->call, telling_text(site), *site,
                         finding->via ? *finding->via : (struct frame){0}, finding_amount(finding),
                         finding_matters(finding), .finding = finding});
    }
    return list;
}

/* One baseline can serve many labelled tests, each of which answers for its own share. */
static known_list relevant_part(const struct baseline *baseline, const struct report *report)
{
    struct map_entry *labels = NULL;
    bool by_label = baseline->has_labels && report->processes.count;
    FOR_EACH(process, report->processes) {
        by_label &= (*process)->label != NULL;
        *map_slot(&labels, text_hash_as_written((*process)->label), 0) = *process;
    }
    uint64_t repeats = (report_repeats(report) + baseline->repeats - 1) / baseline->repeats;
    known_list part = {0};
    FOR_EACH(item, baseline->findings) {
        struct known_finding known = *item;
        struct amount own = {0};
        FOR_EACH(share, known.by_process)
            if (by_label && *map_slot(&labels, text_hash_as_written(share->name), 0))
                amount_add(&own, share->amount, 1);
        known.amount = (struct amount){0};
        amount_add(&known.amount, by_label ? own : item->amount, repeats);
        known.left = known.amount;
        if (known.amount.count)
            APPEND(part, known);
    }
    return part;
}

/* Fingerprints leave lines out and names in, so they are both too coarse and too fine. */
enum stage {
    SAME_STACK_AND_TEXT,
    SAME_STACK,
    OTHER_ACQUIRE, /* an earlier release blamed another of the same handles' references */
    SAME_FUNCTION_AND_TEXT,
    SAME_FUNCTION_AND_SHAPE,
    SAME_TEXT,
    SAME_SHAPE,
    SAME_FUNCTION,
    SAME_CALL,
    STAGES,
    FIRST_MOVED = SAME_FUNCTION_AND_TEXT,
};

/* Returns the next sign of the text's shape, or 0 at its end. Every name counts as the same sign.
 */
static unsigned char next_sign(const char **text)
{
    while (isspace((unsigned char)**text))
        ++*text;
    unsigned char sign = (unsigned char)**text;
    if (!isalpha(sign) && sign != '_') {
        *text += sign != 0;
        return sign;
    }
    while (isalnum((unsigned char)**text) || **text == '_')
        ++*text;
    return 'a';
}

/* Only narrows the search, so it takes fewer signs than a line that was cut short still has. */
static uint64_t start_of_shape(const char *text)
{
    enum {
        SIGNS_IN_KEY = 12
    };
    uint64_t shape = 0;
    for (size_t i = 0; text && i < SIGNS_IN_KEY; i++)
        shape = hash_number(shape, next_sign(&text));
    return shape;
}

/*
 * Whether the texts differ only in names and spacing, as after a renaming. A long line, such as a
 * whole function, is quoted only up to "...", and a name of another length moves that cut.
 */
static bool has_same_shape(const char *one, const char *other)
{
    while (!text_equal(one, "...") && !text_equal(other, "...")) {
        unsigned char sign = next_sign(&one);
        if (sign != next_sign(&other))
            return false;
        if (!sign)
            break;
        one += strspn(one, " ");
        other += strspn(other, " ");
    }
    return true;
}

static uint64_t key_at(enum stage stage, const struct known_finding *known)
{
    if (stage < FIRST_MOVED)
        return hash_text(hash_text(0, known->fingerprint),
                         stage == SAME_STACK_AND_TEXT ? known->source : NULL);
    uint64_t key = hash_text(hash_text(known->matters, known->kind), known->type);
    key = hash_text(key, known->call);
    if (stage == SAME_FUNCTION_AND_TEXT || stage == SAME_FUNCTION_AND_SHAPE ||
        stage == SAME_FUNCTION)
        key = hash_text(key, known->site.function);
    if (stage == SAME_FUNCTION_AND_SHAPE || stage == SAME_SHAPE)
        return hash_number(key, start_of_shape(known->source));
    return stage < SAME_SHAPE ? hash_text(key, known->source) : key;
}

static bool stands_in(const struct frame *file, const struct known_finding *old)
{
    const char *function = old->site.function ? old->site.function : "",
               *scope = strrchr(function, ':');
    return source_has_line(file, old->source) &&
           source_has_name(file, scope ? scope + 1 : function);
}

/* An optimiser that merges identical functions sends a call to the old one into its twin. */
static bool is_merged(const struct known_finding *old, const struct stack *stack)
{
    const char *call =
        stack->site + 1 < stack->depth ? source_line(stack->frames[stack->site + 1]) : NULL;
    const char *function = stack_site(stack)->function;
    return call && function && old->site.function &&
           strstr(call, pool_format("%s(", old->site.function)) && !strstr(call, function);
}

/* If the old line and its function still stand, the new finding is on another line. */
static bool is_other_line(const struct known_finding *old, const struct known_finding *current)
{
    const struct stack *stack = current->finding->stack;
    for (size_t i = stack->first_own; i < stack->depth && i <= stack->site; i++)
        if (text_equal(old->source, source_line(stack->frames[i])) &&
            text_equal(old->site.function, stack->frames[i]->function))
            return false;
    return old->source && current->source && !is_merged(old, stack) &&
           (stands_in(&current->site, old) || stands_in(&old->site, old));
}

static bool may_match(enum stage stage, const struct known_finding *old,
                      const struct known_finding *current)
{
    switch (stage) {
    case SAME_STACK:
        return !is_other_line(old, current);
    case SAME_FUNCTION_AND_TEXT:
        return old->source;
    case SAME_FUNCTION_AND_SHAPE:
    case SAME_SHAPE:
        return old->source && current->source && has_same_shape(old->source, current->source) &&
               !is_other_line(old, current);
    case SAME_TEXT:
        return old->source && !is_other_line(old, current);
    case SAME_FUNCTION:
        return old->site.function && (!old->source || !current->source);
    case SAME_CALL:
        /* One of the builds has no lines, and its inlined functions have gone without trace. */
        return !old->source != !current->source;
    default:
        return true;
    }
}

static uint64_t cancel(uint64_t *allowed, uint64_t *needed)
{
    uint64_t both = *allowed < *needed ? *allowed : *needed;
    *allowed -= both;
    *needed -= both;
    return both;
}

static bool is_spent(struct amount amount)
{
    return !amount.count && !amount.references && !amount.bytes;
}

typedef LIST(struct known_finding *) waiting;

/* A rebuild can split or join stacks, so a finding may draw on several old ones, or on part of one.
 */
static void draw_on(waiting *alike, enum stage stage, struct known_finding *current)
{
    struct finding *finding = current->finding;
    for (size_t i = alike->count; i-- > 0 && !is_spent(current->left);) {
        struct known_finding *old = alike->items[i];
        if (is_spent(old->left) || !may_match(stage, old, current))
            continue;
        uint64_t count = cancel(&old->left.count, &current->left.count),
                 bytes = cancel(&old->left.bytes, &current->left.bytes),
                 references = cancel(&old->left.references, &current->left.references);
        /* An older baseline does not say how many references there were. */
        if (count && !old->amount.references)
            current->left.references = 0;
        /* Nor does it have bytes for a hoard, or for types whose size was not known then. */
        if (count && !old->amount.bytes)
            current->left.bytes = 0;
        /* A handle counts once for each stack that kept it, and an unrolled loop has many. */
        if (old->amount.references && current->left.count > current->left.references)
            current->left.count = current->left.references;
        amount_add(&finding->gate.in_baseline, (struct amount){count, references, bytes}, 1);
        finding->gate.has_moved |= (count || references) && stage >= FIRST_MOVED;
    }
    while (alike->count && is_spent(alike->items[alike->count - 1]->left))
        alike->count--;
}

static void match_stage(enum stage stage, known_list old, known_list current)
{
    struct map_entry *map = NULL;
    FOR_EACH(known, old) {
        waiting *alike = map_value(&map, key_at(stage, known), 0, sizeof *alike);
        if (!is_spent(known->left))
            APPEND(*alike, known);
    }
    FOR_EACH(known, current) {
        const struct finding *finding = known->finding;
        if (stage != OTHER_ACQUIRE)
            draw_on(map_value(&map, key_at(stage, known), 0, sizeof(waiting)), stage, known);
        for (size_t i = 0; stage == OTHER_ACQUIRE && i < finding->blame.rivals.count; i++) {
            struct known_finding rival = {
                .fingerprint =
                    fingerprint_of(finding->kind, known->type, finding->blame.rivals.items[i])};
            if (!text_equal(rival.fingerprint, known->fingerprint))
                draw_on(map_value(&map, key_at(stage, &rival), 0, sizeof(waiting)), stage, known);
        }
    }
}

static const char *describe(const struct known_finding *known)
{
    return pool_format("%s of %s %s from %s at %s", known->kind, text_number(known->amount.count),
                       known->type, known->call, place_with_function(&known->site));
}

void baseline_apply(const struct baseline *baseline, struct report *report)
{
    known_list old = relevant_part(baseline, report), current = baseline_of_report(report);
    FOR_EACH(known, current)
        known->left = known->amount;
    for (enum stage stage = 0; stage < STAGES; stage++)
        match_stage(stage, old, current);

    struct map_entry *unexplained = NULL;
    FOR_EACH(known, current) {
        struct finding *finding = known->finding;
        finding->gate.baseline = is_spent(known->left)                  ? BASELINE_KNOWN
                                 : !is_spent(finding->gate.in_baseline) ? BASELINE_GROWN
                                                                        : BASELINE_NEW;
        if (known->left.count)
            *map_slot(&unexplained, key_at(SAME_CALL, known), 0) = known;
        if (finding->gate.has_moved && known->matters)
            APPEND(report->moved, describe(known));
    }
    FOR_EACH(known, old) {
        /* What is new may be this one, changed beyond recognition or merged with its like. */
        const struct known_finding *other = *map_slot(&unexplained, key_at(SAME_CALL, known), 0);
        if (known->left.count == known->amount.count &&
            known->left.references == known->amount.references && known->matters && report->calls &&
            !report->problems.count && !report->gaps.count &&
            (!other || (text_equal(known->site.function, other->site.function) &&
                        is_other_line(known, other))))
            APPEND(report->fixed, describe(known));
    }
}
