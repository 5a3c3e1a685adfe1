/* `refaudit diff`: lists the findings and peaks that grew or shrank between two reports. */
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/pipeline.h"
#include "gate/baseline_file.h"
#include "read/inputs.h"
#include "read/ledger_file.h"
#include "render/formats.h"
#include "render/peak_changes.h"
#include "words/wording.h"

#include <string.h>
#include <sys/stat.h>

struct change {
    const struct known_finding *finding;
    struct amount before;
    struct amount after;
};

typedef LIST(struct change) change_list;

struct comparison {
    change_list changes;
    peak_changes peaks;
    bool has_peaks; /* both reports have recorded their peaks */
    bool is_partial;
};

static struct baseline read_side(const char *operand, const struct options *options,
                                 bool *is_partial)
{
    struct stat status;
    bool is_json = stat(operand, &status) == 0 && !S_ISDIR(status.st_mode) &&
                   !text_ends_with(operand, LEDGER_SUFFIX) &&
                   (!S_ISREG(status.st_mode) || ledger_file_pid(operand) < 0);
    if (is_json) {
        struct baseline baseline = {0};
        const char *mistake = baseline_read(&baseline, operand);
        if (mistake)
            fail("%s", mistake);
        *is_partial |= text_equal(baseline.verdict, "incomplete") ||
                       text_equal(baseline.verdict, "nothing-seen");
        return baseline;
    }
    text_list ledgers = {0};
    struct report report = {0};
    inputs_add(&ledgers, operand);
    pipeline_read(&report, options, ledgers);
    if (report.problems.count && !report.processes.count)
        fail("%s", report.problems.items[0]);
    pipeline_judge(&report, options);
    FOR_EACH(note, report.notes)
        complain("note: %s", *note);
    *is_partial |= report.verdict > VERDICT_FINDINGS;
    return (struct baseline){.findings = baseline_of_report(&report),
                             .peaks = peaks_of_report(&report)};
}

/* How a finding changed, in the first measure that differs: handles, references or bytes. */
struct difference {
    uint64_t before;
    uint64_t after;
    const char *unit;
};

static struct difference measure(const struct change *change)
{
    struct amount before = change->before, after = change->after;
    if (before.count != after.count)
        return (struct difference){before.count, after.count, ""};
    /* An older report does not say how many references there were. */
    if (before.references != after.references && before.references && after.references)
        return (struct difference){before.references, after.references, "references to "};
    /* An older report also lacks the bytes of a hoard, and of types whose size it did not know. */
    if (!before.bytes || !after.bytes)
        return (struct difference){0, 0, ""};
    return (struct difference){before.bytes, after.bytes, "bytes of "};
}

static bool has_grown(const struct change *change)
{
    return measure(change).after > measure(change).before;
}

static uint64_t size_of(const struct change *change)
{
    struct difference step = measure(change);
    return has_grown(change) ? step.after - step.before : step.before - step.after;
}

static int compare_changes(const void *left_change, const void *right_change)
{
    const struct change *left = left_change, *right = right_change;
    int order = ORDER(has_grown(right), has_grown(left));
    order = order ? order
                  : ORDER(right->before.count != right->after.count,
                          left->before.count != left->after.count);
    return order ? order : ORDER(size_of(right), size_of(left));
}

enum likeness {
    SAME_TEXT_AND_CALLER,
    SAME_TEXT_AND_COUNT,
    SAME_TEXT,
    SAME_LINE,
    SAME_FINGERPRINT,
    LIKENESSES,
};

typedef LIST(const struct known_finding *) waiting;

static waiting *waiting_like(struct map_entry **map, const struct known_finding *known,
                             enum likeness likeness)
{
    uint64_t details[] = {hash_text(known->via.line, known->source),
                          hash_text(known->amount.count, known->source),
                          hash_text(0, known->source), known->site.line, 0};
    return map_value(map, hash_text(0, known->fingerprint), details[likeness], sizeof(waiting));
}

/*
 * Pairs each current finding with its old self. Fingerprints leave line numbers out, so two leaks
 * in one function have the same fingerprint. The text of their source lines tells them apart.
 */
static change_list pair_up(known_list old, known_list current)
{
    change_list all = {0};
    struct map_entry *paired = NULL;
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        struct map_entry *map = NULL;
        for (size_t i = old.count; i-- > 0;) {
            waiting *alike = waiting_like(&map, &old.items[i], likeness);
            if (!*map_slot(&paired, (uintptr_t)&old.items[i], 0))
                APPEND(*alike, &old.items[i]);
        }
        FOR_EACH(known, current) {
            waiting *alike = waiting_like(&map, known, likeness);
            if (!alike->count || !map_add(&paired, (uintptr_t)known, 1))
                continue;
            const struct known_finding *partner = alike->items[--alike->count];
            *map_slot(&paired, (uintptr_t)partner, 0) = known;
            APPEND(all, (struct change){known, partner->amount, known->amount});
        }
    }
    FOR_EACH(known, current)
        if (map_add(&paired, (uintptr_t)known, 1))
            APPEND(all, (struct change){known, {0}, known->amount});
    FOR_EACH(known, old)
        if (!*map_slot(&paired, (uintptr_t)known, 0))
            APPEND(all, (struct change){known, known->amount, {0}});
    return all;
}

static change_list find_changes(known_list old, known_list current, uint64_t least)
{
    change_list all = pair_up(old, current), changes = {0};
    FOR_EACH(change, all)
        if (change->finding->matters && size_of(change) && size_of(change) >= least)
            APPEND(changes, *change);
    SORT(changes, compare_changes);
    return changes;
}

static const char *state_of(const struct change *change)
{
    return !change->before.count  ? "new"
           : !change->after.count ? "gone"
           : has_grown(change)    ? "grew"
                                  : "shrank";
}

static void print_as_text(FILE *out, const struct comparison *comparison)
{
    change_list changes = comparison->changes;
    size_t grown = 0;
    FOR_EACH(change, changes) {
        const struct known_finding *finding = change->finding;
        struct difference step = measure(change);
        grown += has_grown(change);
        text_print_for_log(
            out, pool_format("%-6s %c%s %s%s (%s, %s -> %s) from %s at %s%s", state_of(change),
                             has_grown(change) ? '+' : '-', text_number(size_of(change)), step.unit,
                             finding->type, finding->kind, text_number(step.before),
                             text_number(step.after), finding->call,
                             place_with_function(&finding->site), place_via(&finding->via)));
        fputc('\n', out);
    }
    peak_changes_as_text(out, comparison->peaks);
    text_print_for_log(
        out, pool_format("refaudit: %zu new or grown, %zu gone or shrunk%s%s", grown,
                         changes.count - grown, peak_changes_summary(comparison->peaks),
                         comparison->is_partial ? "; one side is incomplete or saw no call" : ""));
    fputc('\n', out);
}

static void print_as_json(FILE *out, const struct comparison *comparison)
{
    struct json json = {out, .indented_depth = 3};
    json_open(&json, NULL, '{');
    json_put_number(&json, "schema", 1);
    json_put_bool(&json, "partial", comparison->is_partial);
    json_open(&json, "changes", '[');
    FOR_EACH(change, comparison->changes) {
        json_open(&json, NULL, '{');
        json_put_string(&json, "change", state_of(change));
        json_put_string(&json, "kind", change->finding->kind);
        json_put_string(&json, "type", change->finding->type);
        json_put_string(&json, "call", change->finding->call);
        json_put_number(&json, "old", change->before.count);
        json_put_number(&json, "new", change->after.count);
        json_put_number(&json, "old_references", change->before.references);
        json_put_number(&json, "new_references", change->after.references);
        json_put_number(&json, "old_bytes", change->before.bytes);
        json_put_number(&json, "new_bytes", change->after.bytes);
        render_json_frame(&json, "site", &change->finding->site);
        json_put_string(&json, "fingerprint", change->finding->fingerprint);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_put_bool(&json, "peaks_compared", comparison->has_peaks);
    peak_changes_as_json(&json, comparison->peaks);
    json_close(&json, '}');
}

int command_diff(struct options *options)
{
    char **operands = options->operands;
    if (!operands[0] || !operands[1] || operands[2])
        fail("diff needs two ledgers, folders or JSON reports: refaudit diff OLD NEW");
    for (size_t i = 0; i < options->output_count; i++) {
        const struct format *format = format_named(options->outputs[i].format);
        if (format && format->render != render_text && format->render != render_json)
            fail("diff writes text or json, not %s", format->name);
    }
    /* The threshold applies to the changes, not to the findings on either side. */
    uint64_t least = options->values.number[OPTION_MIN_COUNT];
    options->values.number[OPTION_MIN_COUNT] = 0;
    pipeline_prepare(options);
    bool is_partial = false, written = true;
    struct baseline old = read_side(operands[0], options, &is_partial);
    struct baseline current = read_side(operands[1], options, &is_partial);
    struct comparison comparison = {find_changes(old.findings, current.findings, least),
                                    peaks_compare(old.peaks, current.peaks, least),
                                    old.peaks.is_recorded && current.peaks.is_recorded, is_partial};
    for (size_t i = 0; i < options->output_count || i == 0; i++) {
        const struct output *output = &options->outputs[i];
        FILE *out = output_open(output->path, stdout, &(struct report){0});
        if (out)
            (text_equal(output->format, "json") ? print_as_json : print_as_text)(out, &comparison);
        written &= output_close(out, output->path);
    }
    return written ? 0 : STATUS_OWN_FAILURE;
}
