/* What grew and what shrank between two reports. */
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/pipeline.h"
#include "gate/baseline_file.h"
#include "read/inputs.h"
#include "read/ledger_file.h"
#include "render/formats.h"
#include "words/wording.h"

#include <string.h>
#include <sys/stat.h>

struct change {
    const struct known_finding *finding;
    uint64_t before;
    uint64_t after;
};

typedef LIST(struct change) change_list;

static known_list read_side(const char *operand, const struct options *options, bool *is_partial)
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
        return baseline.findings;
    }
    text_list ledgers = {0};
    struct report report = {0};
    inputs_add(&ledgers, operand);
    pipeline_read(&report, options, ledgers);
    if (report.problems.count && !report.processes.count)
        fail("%s", report.problems.items[0]);
    pipeline_judge(&report, options);
    *is_partial |= report.verdict > VERDICT_FINDINGS;
    return baseline_of_report(&report);
}

static uint64_t size_of(const struct change *change)
{
    return change->after > change->before ? change->after - change->before
                                          : change->before - change->after;
}

static int compare_changes(const void *left_change, const void *right_change)
{
    const struct change *left = left_change, *right = right_change;
    int order = ORDER(right->after > right->before, left->after > left->before);
    return order ? order : ORDER(size_of(right), size_of(left));
}

static change_list find_changes(known_list old, known_list current, uint64_t least)
{
    change_list all = {0}, changes = {0};
    baseline_pair(old, current);
    FOR_EACH(known, current)
        APPEND(all,
               (struct change){known, known->partner ? known->partner->count : 0, known->count});
    FOR_EACH(known, old)
        if (!known->partner)
            APPEND(all, (struct change){known, known->count, 0});
    FOR_EACH(change, all)
        if (change->finding->matters && size_of(change) && size_of(change) >= least)
            APPEND(changes, *change);
    SORT(changes, compare_changes);
    return changes;
}

static const char *state_of(const struct change *change)
{
    return !change->before                  ? "new"
           : !change->after                 ? "gone"
           : change->after > change->before ? "grew"
                                            : "shrank";
}

static void print_as_text(FILE *out, change_list changes, bool is_partial)
{
    size_t grown = 0;
    FOR_EACH(change, changes) {
        const struct known_finding *finding = change->finding;
        grown += change->after > change->before;
        text_print_for_log(out,
                           pool_format("%-6s %c%s %s (%s, %s -> %s) from %s at %s",
                                       state_of(change), change->after > change->before ? '+' : '-',
                                       text_number(size_of(change)), finding->type, finding->kind,
                                       text_number(change->before), text_number(change->after),
                                       finding->call, place_with_function(&finding->site)));
        fputc('\n', out);
    }
    fprintf(out, "refaudit: %zu new or grown, %zu gone or shrunk%s\n", grown, changes.count - grown,
            is_partial ? "; one side is incomplete or saw no call" : "");
}

static void print_as_json(FILE *out, change_list changes, bool is_partial)
{
    struct json json = {out, .indented_depth = 3};
    json_open(&json, NULL, '{');
    json_put_number(&json, "schema", 1);
    json_put_bool(&json, "partial", is_partial);
    json_open(&json, "changes", '[');
    FOR_EACH(change, changes) {
        json_open(&json, NULL, '{');
        json_put_string(&json, "change", state_of(change));
        json_put_string(&json, "kind", change->finding->kind);
        json_put_string(&json, "type", change->finding->type);
        json_put_string(&json, "call", change->finding->call);
        json_put_number(&json, "old", change->before);
        json_put_number(&json, "new", change->after);
        render_json_frame(&json, "site", &change->finding->site);
        json_put_string(&json, "fingerprint", change->finding->fingerprint);
        json_close(&json, '}');
    }
    json_close(&json, ']');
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
    known_list old = read_side(operands[0], options, &is_partial);
    change_list changes = find_changes(old, read_side(operands[1], options, &is_partial), least);
    for (size_t i = 0; i < options->output_count || i == 0; i++) {
        const struct output *output = &options->outputs[i];
        FILE *out = output_open(output->path, stdout, &(struct report){0});
        if (out)
            (text_equal(output->format, "json") ? print_as_json : print_as_text)(out, changes,
                                                                                 is_partial);
        written &= output_close(out, output->path);
    }
    return written ? 0 : STATUS_OWN_FAILURE;
}
