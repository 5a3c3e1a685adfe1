#include "gate/baseline.h"

#include "base/text.h"
#include "model/places.h"
#include "symbols/source.h"

#include <ctype.h>
#include <string.h>

/*
 * Returns the site's source line, or NULL if that is only the function's heading. A compiler gives
 * that line when it merges equal functions, and it identifies no call.
 */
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

/*
 * Returns the part of the baseline that applies to this report. One baseline can serve many
 * labelled tests, and each test is allowed only the amounts under its own label.
 */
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

/*
 * Findings are matched in stages, from the strictest test to the loosest. Fingerprints alone are
 * not enough: they have no lines, so two calls in one function look the same, and they have names,
 * so a renaming changes them. TEXT is the site's source line, and SHAPE is that without its names.
 */
enum stage {
    SAME_STACK_AND_TEXT,
    SAME_STACK,
    OTHER_ACQUIRE, /* an earlier refaudit blamed another acquire of the same handles */
    SAME_FUNCTION_AND_TEXT,
    SAME_FUNCTION_AND_SHAPE,
    SAME_TEXT,
    SAME_SHAPE,
    SAME_FUNCTION,
    SAME_CALL,
    STAGES,
    FIRST_MOVED = SAME_FUNCTION_AND_TEXT,
};

/*
 * Returns the next sign of the text's shape, or 0 at its end. A sign is one character, or a whole
 * name. All names give the same sign, and spaces are skipped.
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

/*
 * Hashes the first few signs, which even a line that was cut short still has. The hash only narrows
 * the search; has_same_shape decides.
 */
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

/* The current site's own line does not count, since that may be where the old line has moved to. */
static bool is_still_in_source(const struct frame *file, const struct known_finding *old,
                               const struct frame *current_site)
{
    const char *function = old->site.function ? old->site.function : "",
               *scope = strrchr(function, ':');
    return source_has_line(file, old->source, current_site) &&
           source_has_name(file, scope ? scope + 1 : function);
}

/*
 * Whether an optimiser has merged the old function with an identical one. The caller's source then
 * names the old function, while the stack shows the other.
 */
static bool is_merged(const struct known_finding *old, const struct stack *stack)
{
    const char *call =
        stack->site + 1 < stack->depth ? source_line(stack->frames[stack->site + 1]) : NULL;
    const char *function = stack_site(stack)->function;
    return call && function && old->site.function &&
           strstr(call, pool_format("%s(", old->site.function)) && !strstr(call, function);
}

/*
 * Whether the current finding is on another line than the old one, rather than on an edited form of
 * it. That is so if the old line and its function are still in the source, but not on this stack.
 */
static bool is_other_line(const struct known_finding *old, const struct known_finding *current)
{
    const struct stack *stack = current->finding->stack;
    for (size_t i = stack->first_own; i < stack->depth && i <= stack->site; i++)
        if (text_equal(old->source, source_line(stack->frames[i])) &&
            text_equal(old->site.function, stack->frames[i]->function))
            return false;
    return old->source && current->source && !is_merged(old, stack) &&
           (is_still_in_source(&current->site, old, &current->site) ||
            is_still_in_source(&old->site, old, &current->site));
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
        /* One build has no line information, so its stacks do not show inlined functions. */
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

/*
 * Sets the current finding's amount off against old findings that match it. A rebuild can split or
 * join stacks, so it may use up several old findings, or only part of one.
 */
static void offset_against(waiting *alike, enum stage stage, struct known_finding *current)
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
        /* An older baseline has no bytes for hoards, or for types whose size was unknown then. */
        if (count && !old->amount.bytes)
            current->left.bytes = 0;
        /*
         * A handle is counted once for each stack that leaked a reference to it, and unrolling a
         * loop makes more stacks. So the count has grown only as far as the references have.
         */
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
            offset_against(map_value(&map, key_at(stage, known), 0, sizeof(waiting)), stage, known);
        for (size_t i = 0; stage == OTHER_ACQUIRE && i < finding->blame.all_acquires.count; i++) {
            struct known_finding acquire = {
                .fingerprint = fingerprint_of(finding->kind, known->type,
                                              finding->blame.all_acquires.items[i])};
            if (!text_equal(acquire.fingerprint, known->fingerprint))
                offset_against(map_value(&map, key_at(stage, &acquire), 0, sizeof(waiting)), stage,
                               known);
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
        /*
         * An unmatched new finding with the same call may be this old one, much changed or merged
         * with a similar one. So the old one then counts as fixed only if the new one is plainly on
         * another line of the same function.
         */
        const struct known_finding *other = *map_slot(&unexplained, key_at(SAME_CALL, known), 0);
        if (known->left.count == known->amount.count &&
            known->left.references == known->amount.references && known->matters && report->calls &&
            !report->problems.count && !report->gaps.count &&
            (!other || (text_equal(known->site.function, other->site.function) &&
                        is_other_line(known, other))))
            APPEND(report->fixed, describe(known));
    }
}
