/* The JSON report. Scripts and baselines depend on it: add fields, but never rename or remove. */
#include "base/json_writer.h"
#include "base/text.h"
#include "render/renderers.h"
#include "symbols/source.h"
#include "words/folds.h"
#include "words/help.h"
#include "words/wording.h"

enum {
    SCHEMA_VERSION = 1,
    FRAMES_OF_ASIDE = 8,
};

static void put_frame_fields(struct json *json, const struct frame *frame)
{
    json_put_string(json, "function", frame->function);
    json_put_string(json, "file", frame->file);
    json_put_optional(json, "line", frame->line, frame->line);
    json_put_string(json, "module", frame->module);
    json_put_optional(json, "offset", frame->module, frame->offset);
    json_put_bool(json, "inlined", frame->inlined);
    if (frame->is_tail_call)
        json_put_string(json, "tail_call", frame->is_ambiguous ? "ambiguous" : "recovered");
    if (frame->language)
        json_put_string(json, "language", frame->language);
}

static void put_holder_fields(struct json *json, const struct finding *finding)
{
    json_put_string(json, "state", holder_names[finding->holder.state]);
    json_put_string(json, "by", finding->holder.by);
    json_open(json, "paths", '[');
    FOR_EACH(path, finding->paths.list) {
        json_open(json, NULL, '{');
        json_put_string(json, "path", path->text);
        json_put_number(json, "count", path->count);
        json_put_bool(json, "cycle", path->kind == PATH_CYCLE);
        json_put_bool(json, "lost", path->kind != PATH_HELD);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_put_number(json, "searched", finding->paths.searched);
    json_put_bool(json, "estimated", finding->paths.is_estimate);
}

/*
 * If `held` is given, that finding's holder goes in the same object as the frame. The key "holder"
 * also has the line that made a wrapper, and scripts may rely on finding that there.
 */
static void put_frame(struct json *json, const char *key, const struct frame *frame,
                      const struct finding *held)
{
    unsigned indented_depth = json->indented_depth;
    json_open(json, key, '{');
    json->indented_depth = 1;
    if (held)
        put_holder_fields(json, held);
    put_frame_fields(json, frame ? frame : &(struct frame){0});
    json_close(json, '}');
    json->indented_depth = indented_depth;
}

void render_json_pools(struct json *json, const char *key, const struct report *report)
{
    json_open(json, key, '[');
    FOR_EACH(pool, report->opaque_pools) {
        json_open(json, NULL, '{');
        json_put_string(json, "owner", pool->owner);
        json_put_number(json, "bytes", pool->bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void render_json_frame(struct json *json, const char *key, const struct frame *frame)
{
    put_frame(json, key, frame, NULL);
}

static void put_stack(struct json *json, const struct stack *stack, const struct finding *held,
                      size_t most_frames)
{
    json_put_string(json, "call", stack->call);
    render_json_frame(json, "site", stack_site(stack));
    if (stack->wrapped_by || held)
        put_frame(json, "holder", stack->wrapped_by, held);
    json_open(json, "stack", '[');
    for (size_t i = 0; i < stack->depth && i < most_frames; i++)
        render_json_frame(json, NULL, stack->frames[i]);
    json_close(json, ']');
    if (stack->is_cut)
        json_put_bool(json, "stack_cut", true);
    if (stack->end) {
        json_put_string(json, "stack_end", stack->end);
        json_put_string(json, "unwinder", stack->by_libunwind ? "libunwind" : "own");
    }
}

static void put_largest(struct json *json, const struct moment *moment)
{
    json_open(json, "largest", '[');
    FOR_EACH(holding, moment->largest) {
        json_open(json, NULL, '{');
        json_put_string(json, "type", holding->type.name);
        json_put_number(json, "count", holding->count);
        json_put_number(json, "bytes", holding->bytes);
        json_put_bool(json, "growing", holding->is_growing);
        put_stack(json, holding->stack, NULL, SIZE_MAX);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_memory(struct json *json, const struct report *report)
{
    const struct moment *peak = report->peak ? report->peak : &(struct moment){0};
    json_open(json, "peak", '{');
    json_put_number(json, "bytes", peak->bytes);
    json_put_optional(json, "pid", peak->process, peak->process ? (uint32_t)peak->process->pid : 0);
    json_put_number(json, "ms", peak->ms);
    put_largest(json, peak);
    json_close(json, '}');
    render_json_pools(json, "opaque_pools", report);
}

static void put_total(struct json *json, const struct total *total)
{
    json_open(json, NULL, '{');
    json_put_string(json, "type", total->type);
    json_put_number(json, "created", total->created);
    json_put_number(json, "retained", total->retained);
    json_put_number(json, "released", total->released);
    json_put_number(json, "live", total->live);
    json_put_number(json, "peak", total->peak);
    if (total->has_size) {
        json_put_number(json, "live_bytes", total->live_bytes);
        json_put_optional(json, "peak_bytes", total->has_peak_bytes, total->peak_bytes);
    }
    if (total->at_peak)
        put_largest(json, total->at_peak);
    json_close(json, '}');
}

static void put_process(struct json *json, const struct process *process)
{
    json_open(json, NULL, '{');
    json_put_number(json, "pid", (uint32_t)process->pid);
    json_put_string(json, "host", process->host);
    json_put_optional(json, "rank", process->rank >= 0, (uint64_t)process->rank);
    json_put_strings(json, "command", process->command.items, process->command.count);
    json_put_string(json, "end", end_names[process->end]);
    json_put_string(json, "signal", process->signal ? text_signal(process->signal) : NULL);
    json_put_number(json, "calls", process->calls);
    json_put_string(json, "label", process->label);
    json_put_number(json, "started_unix_ms", process->started_unix_ms);
    json_put_number(json, "duration_ms", process->duration_ms);
    json_put_number(json, "peak_bytes", process->peak_bytes);
    json_put_optional(json, "resident_bytes", process->resident_bytes, process->resident_bytes);
    json_put_optional(json, "peak_resident_bytes", process->peak_resident_bytes,
                      process->peak_resident_bytes);
    json_put_bool(json, "grows_outside_handles", process->grows_outside_handles);
    json_open(json, "totals", '[');
    FOR_EACH(total, process->totals)
        put_total(json, total);
    json_close(json, ']');
    json_close(json, '}');
}

static void put_evidence(struct json *json, const struct finding *finding, bool is_verbose,
                         size_t most_frames)
{
    json_open(json, "related", '[');
    FOR_EACH(related, finding->related) {
        json_open(json, NULL, '{');
        json_put_string(json, "relation", relations[related->relation].name);
        put_stack(json, related->stack, NULL, most_frames);
        json_close(json, '}');
    }
    json_close(json, ']');
    if (!is_verbose)
        return;
    json_open(json, "history", '[');
    FOR_EACH(step, finding->history) {
        json_open(json, NULL, '{');
        json_put_string(json, "operation", role_names[step->role]);
        json_put_number(json, "count", step->count);
        json_put_number(json, "unmatched", step->unmatched);
        put_stack(json, step->stack, NULL, most_frames);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_shares(struct json *json, const struct finding *finding)
{
    json_open(json, "processes", '[');
    FOR_EACH(share, finding->shares) {
        json_open(json, NULL, '{');
        json_put_number(json, "pid", (uint32_t)share->process->pid);
        json_put_optional(json, "rank", share->process->rank >= 0, (uint64_t)share->process->rank);
        json_put_string(json, "name", wording_process(share->process));
        json_put_number(json, "count", share->count);
        json_put_number(json, "references", share_amount(share).references);
        json_put_number(json, "bytes", share->bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_failure(struct json *json, const struct failure *failure, uint64_t count)
{
    json_open(json, NULL, '{');
    put_stack(json, failure->stack, NULL, SIZE_MAX);
    json_put_string(json, "error", failure->error);
    json_put_string(json, "fail_at", failure->fail_at);
    json_put_string(json, "command", failure->command);
    json_put_number(json, "count", count);
    json_close(json, '}');
}

static void put_failures(struct json *json, const char *key, failure_list failures)
{
    json_open(json, key, '[');
    FOR_EACH(failure, failures)
        put_failure(json, *failure, 0);
    json_close(json, ']');
}

static void put_injection(struct json *json, const struct injection_tally *tally, bool is_verbose)
{
    json_open(json, "injection", '{');
    json_put_number(json, "tried", tally->tried);
    json_put_number(json, "gave_up", tally->gave_up.count);
    json_put_number(json, "left_out", tally->left_out);
    put_failures(json, "not_tried", tally->not_tried);
    if (is_verbose) {
        put_failures(json, "ended_program", tally->gave_up);
        put_failures(json, "coped", tally->coped);
    }
    json_close(json, '}');
}

static bool is_aside(const struct finding *finding)
{
    return !finding->gate.fails && !finding_matters(finding);
}

/*
 * The key by which notes and suppressed findings are merged; any other finding stays separate. A
 * framework's run has hundreds of notes that differ only in the callers of one line of a library.
 */
static uint64_t aside_key(const struct finding *finding)
{
    const struct stack *stack = finding->stack;
    if (!is_aside(finding) || finding->injected.count || finding->shortage.moment)
        return (uintptr_t)finding;
    uint64_t key = hash_text(hash_text(hash_text(finding->kind, finding->type.name), stack->call),
                             finding->gate.suppressed_by);
    return stack->is_runtimes_own_call ? key
           : stack->is_users || !stack->maker
               ? hash_number(key, stack_site(stack)->place)
               : hash_text(key, stack->maker->module ? stack->maker->module : stack->maker->file);
}

static uint64_t own_key(const struct finding *finding)
{
    return (uintptr_t)finding;
}

/* Lists the findings that were merged, so that the report still serves as a baseline for each. */
static void put_parts(struct json *json, const struct fold *fold)
{
    json_open(json, "folded", '[');
    FOR_EACH(part, fold->parts) {
        json_open(json, NULL, '{');
        json_put_string(json, "fingerprint", (*part)->fingerprint);
        json_put_number(json, "count", (*part)->count);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_finding(struct json *json, const struct fold *fold, bool is_verbose)
{
    const struct finding *finding = &fold->sum;
    size_t most_frames = is_verbose || !is_aside(finding) ? SIZE_MAX : FRAMES_OF_ASIDE;
    static const char *const baseline_states[] = {NULL, "new", "grown", "known"};
    json_open(json, NULL, '{');
    json_put_string(json, "kind", kinds[finding->kind].name);
    json_put_string(json, "severity", severity_names[finding_severity(finding)]);
    json_put_string(json, "type", finding->type.name);
    json_put_number(json, "count", finding->count);
    json_put_number(json, "references", finding_amount(finding).references);
    json_put_number(json, "bytes", finding->bytes);
    put_stack(json, finding->stack, finding, most_frames);
    json_put_string(json, "source", source_line(stack_site(finding->stack)));
    json_open(json, "pins", '[');
    FOR_EACH(pin, finding->pins) {
        json_open(json, NULL, '{');
        json_put_string(json, "type", pin->type);
        json_put_number(json, "count", pin->count);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_put_string(json, "confidence", confidence_names[finding->blame.confidence]);
    json_put_string(json, "why", finding->blame.why);
    if (finding->blame.explain_command)
        json_put_string(json, "explain", finding->blame.explain_command);
    json_put_bool(json, "growing", finding->usage.trend == TREND_GROWING);
    json_put_string(json, "trend", trend_names[finding->usage.trend]);
    json_put_number(json, "completed", finding->usage.completed);
    json_put_bool(json, "suppressed", finding->gate.suppressed_by);
    json_put_string(json, "suppressed_by", finding->gate.suppressed_by);
    json_put_string(json, "baseline", baseline_states[finding->gate.baseline]);
    json_put_bool(json, "moved", finding->gate.has_moved);
    json_put_number(json, "growth", finding->usage.growth);
    if (finding->usage.is_backlog)
        json_put_bool(json, "backlog", true);
    if (finding->kind == KIND_EXHAUSTION)
        json_put_string(json, "status", finding->shortage.status);
    if (finding->shortage.moment) {
        json_put_number(json, "held_bytes", finding->shortage.moment->bytes);
        put_largest(json, finding->shortage.moment);
    }
    if (finding->via)
        render_json_frame(json, "via", finding->via);
    json_put_string(json, "fingerprint", finding->fingerprint);
    json_put_string(json, "message", wording_headline(finding));
    json_put_string(json, "help", help_for(finding));
    json_put_strings(json, "names", finding->names.items, finding->names.count);
    put_evidence(json, finding, is_verbose, most_frames);
    put_shares(json, finding);
    if (finding->injected.count) {
        json_open(json, "injected", '[');
        FOR_EACH(injected, finding->injected)
            put_failure(json, injected->failure, injected->count);
        json_close(json, ']');
    }
    if (fold->parts.count > 1)
        put_parts(json, fold);
    json_close(json, '}');
}

void render_json(FILE *out, const struct report *report, const struct options *options)
{
    struct json json = {out, .indented_depth = 2};
    json_open(&json, NULL, '{');
    json_put_number(&json, "schema", SCHEMA_VERSION);
    json_put_string(&json, "verdict", verdict_names[report->verdict]);
    json_put_bool(&json, "gate_failed", report->gate_failed);
    json_open(&json, "processes", '[');
    FOR_EACH(process, report->processes)
        put_process(&json, *process);
    json_close(&json, ']');
    json_open(&json, "totals", '[');
    FOR_EACH(total, report->totals)
        put_total(&json, total);
    json_close(&json, ']');
    json.indented_depth = 4;
    put_memory(&json, report);
    json_open(&json, "findings", '[');
    bool is_verbose = options->values.text[OPTION_VERBOSE];
    fold_list folds = folds_of(report, is_verbose ? own_key : aside_key);
    FOR_EACH(fold, folds)
        put_finding(&json, *fold, is_verbose);
    json_close(&json, ']');
    if (report->injection.has_run)
        put_injection(&json, &report->injection, is_verbose);
    json_put_strings(&json, "problems", report->problems.items, report->problems.count);
    json_put_strings(&json, "notes", report->notes.items, report->notes.count);
    json_put_strings(&json, "fixed", report->fixed.items, report->fixed.count);
    json_put_strings(&json, "unused_suppressions", report->unused_rules.items,
                     report->unused_rules.count);
    json_close(&json, '}');
}
