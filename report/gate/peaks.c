#include "gate/peaks.h"

#include "base/text.h"

/* A report lists this many lines with the most bytes, and then a few with the most handles. */
enum {
    LINES_LISTED_BY_BYTES = 10
};

struct known_peak *peaks_raise(struct known_peaks *peaks, const char *type, uint64_t bytes)
{
    size_t *place = map_value(&peaks->places, hash_text(0, type), !type, sizeof *place);
    if (!*place) {
        APPEND(peaks->all, (struct known_peak){.type = type});
        *place = peaks->all.count;
    }
    struct known_peak *peak = &peaks->all.items[*place - 1];
    peak->bytes = bytes > peak->bytes ? bytes : peak->bytes;
    return peak;
}

static void add_moment(struct known_peaks *peaks, const char *type, const struct moment *moment)
{
    if (!moment)
        return;
    struct known_peak *peak = peaks_raise(peaks, type, type ? 0 : moment->bytes);
    FOR_EACH(line, moment->largest)
        APPEND(peak->largest, (struct known_holding){line->type.name, line->stack->call,
                                                     *stack_site(line->stack), line->bytes});
}

struct known_peaks peaks_of_report(const struct report *report)
{
    struct known_peaks peaks = {.is_recorded = true};
    add_moment(&peaks, NULL, report->peak);
    FOR_EACH(process, report->processes) {
        FOR_EACH(total, (*process)->totals) {
            peaks.is_recorded &= !total->has_size || total->has_peak_bytes;
            peaks_raise(&peaks, total->type, total->peak_bytes);
        }
    }
    FOR_EACH(total, report->totals)
        add_moment(&peaks, total->type, total->at_peak);
    return peaks;
}

static struct held_bytes held_by_unlisted(const struct known_peak *peak)
{
    uint64_t most = peak->bytes;
    FOR_EACH(line, peak->largest)
        most -= line->bytes < most ? line->bytes : most;
    if (peak->largest.count >= LINES_LISTED_BY_BYTES &&
        peak->largest.items[LINES_LISTED_BY_BYTES - 1].bytes < most)
        most = peak->largest.items[LINES_LISTED_BY_BYTES - 1].bytes;
    return (struct held_bytes){most, most > 0};
}

/*
 * Ways to pair a line of the old report with one in the same function in the new, best first. An
 * edit changes line numbers, so equal bytes are better evidence than an equal number.
 */
enum likeness {
    SAME_BYTES_AND_LINE,
    SAME_BYTES,
    SAME_LINE,
    SAME_FUNCTION,
    LIKENESSES,
};

static uint64_t key_at(enum likeness likeness, const struct known_holding *line)
{
    const struct frame *site = &line->site;
    uint64_t key = hash_text(hash_text(hash_text(0, line->type), line->call), site->function);
    key = hash_text(key, text_base_name(site->file ? site->file : site->module));
    if (likeness == SAME_BYTES_AND_LINE || likeness == SAME_BYTES)
        key = hash_number(key, line->bytes);
    if (likeness == SAME_BYTES_AND_LINE || likeness == SAME_LINE)
        key = hash_number(key, site->line ? site->line : site->offset);
    return key;
}

static void add_line(struct peak_change *change, struct holding_change line, uint64_t least)
{
    bool may_be_equal = (line.before.is_bound && line.after.bytes <= line.before.bytes) ||
                        (line.after.is_bound && line.before.bytes <= line.after.bytes);
    if (!may_be_equal && peaks_distance(line.before.bytes, line.after.bytes) >= least)
        APPEND(change->lines, line);
}

static int compare_lines(const void *left_line, const void *right_line)
{
    const struct holding_change *left = left_line, *right = right_line;
    int order =
        ORDER(right->after.bytes > right->before.bytes, left->after.bytes > left->before.bytes);
    return order ? order
                 : ORDER(peaks_distance(right->before.bytes, right->after.bytes),
                         peaks_distance(left->before.bytes, left->after.bytes));
}

typedef LIST(const struct known_holding *) waiting;

static struct peak_change compare_peak(const struct known_peak *old,
                                       const struct known_peak *current, uint64_t least)
{
    struct peak_change change = {current->type, old->bytes, current->bytes, {0}};
    struct map_entry *paired = NULL;
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        struct map_entry *map = NULL;
        for (size_t i = old->largest.count; i-- > 0;) {
            const struct known_holding *line = &old->largest.items[i];
            waiting *alike = map_value(&map, key_at(likeness, line), 0, sizeof *alike);
            if (!*map_slot(&paired, (uintptr_t)line, 0))
                APPEND(*alike, line);
        }
        FOR_EACH(line, current->largest) {
            waiting *alike = map_value(&map, key_at(likeness, line), 0, sizeof *alike);
            if (!alike->count || !map_add(&paired, (uintptr_t)line, 1))
                continue;
            const struct known_holding *partner = alike->items[--alike->count];
            *map_slot(&paired, (uintptr_t)partner, 0) = line;
            add_line(&change,
                     (struct holding_change){line, {partner->bytes, false}, {line->bytes, false}},
                     least);
        }
    }
    struct held_bytes before = held_by_unlisted(old), after = held_by_unlisted(current);
    FOR_EACH(line, current->largest)
        if (map_add(&paired, (uintptr_t)line, 1))
            add_line(&change, (struct holding_change){line, before, {line->bytes, false}}, least);
    FOR_EACH(line, old->largest)
        if (!*map_slot(&paired, (uintptr_t)line, 0))
            add_line(&change, (struct holding_change){line, {line->bytes, false}, after}, least);
    SORT(change.lines, compare_lines);
    return change;
}

static int compare_changes(const void *left_change, const void *right_change)
{
    const struct peak_change *left = left_change, *right = right_change;
    int order = ORDER(!right->type, !left->type);
    order = order ? order : ORDER(right->after > right->before, left->after > left->before);
    return order ? order
                 : ORDER(peaks_distance(right->before, right->after),
                         peaks_distance(left->before, left->after));
}

peak_changes peaks_compare(struct known_peaks old, struct known_peaks current, uint64_t least)
{
    peak_changes changes = {0};
    if (!old.is_recorded || !current.is_recorded)
        return changes;
    least = least ? least : 1;
    FOR_EACH(peak, old.all)
        peaks_raise(&current, peak->type, 0);
    FOR_EACH(peak, current.all) {
        struct peak_change change = compare_peak(peaks_raise(&old, peak->type, 0), peak, least);
        if (change.lines.count || peaks_distance(change.before, change.after) >= least)
            APPEND(changes, change);
    }
    SORT(changes, compare_changes);
    return changes;
}
