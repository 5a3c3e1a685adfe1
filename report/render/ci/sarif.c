/* SARIF 2.1.0, for code scanning. */
#include "base/json_writer.h"
#include "base/text.h"
#include "model/repository.h"
#include "render/ci/subject.h"
#include "render/renderers.h"
#include "words/wording.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_RESULTS = 25000 /* GitHub rejects a run with more */
};

typedef LIST(const struct finding *) result_list;

static const char *as_uri(const char *prefix, const char *path)
{
    char *uri = pool_allocate(strlen(prefix) + 3 * strlen(path) + 1, 1), *end = stpcpy(uri, prefix);
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        end += sprintf(end, isalnum(*c) || strchr("/-._~", *c) ? "%c" : "%%%02X", *c);
    return uri;
}

/* In a SARIF message, brackets make links and braces make placeholders, so both are escaped. */
static void put_message(struct json *json, const char *key, const char *text)
{
    char *plain = pool_allocate(2 * strlen(text) + 1, 1), *end = plain;
    for (; *text; *end++ = *text++)
        if (strchr("[]{}", *text))
            *end++ = (char)(*text == '[' || *text == ']' ? '\\' : *text);
    json_open(json, key, '{');
    json_put_string(json, "text", plain);
    json_close(json, '}');
}

static void put_location(struct json *json, const char *key, const struct options *options,
                         const struct frame *frame, const char *message)
{
    const char *file = frame->file ? frame->file : frame->module,
               *relative = repository_path(options, file);
    /* GitHub rejects the whole log for one location that has no file. */
    if (!relative && (!file || *file != '/'))
        relative = file ? text_base_name(file) : "unknown";
    json_open(json, key, '{');
    json_open(json, "physicalLocation", '{');
    json_open(json, "artifactLocation", '{');
    json_put_string(json, "uri", relative ? as_uri("", relative) : as_uri("file://", file));
    if (relative)
        json_put_string(json, "uriBaseId", "SRCROOT");
    json_close(json, '}');
    if (frame->file && frame->line) {
        json_open(json, "region", '{');
        json_put_number(json, "startLine", frame->line);
        json_close(json, '}');
    }
    json_close(json, '}');
    put_message(json, "message", message);
    json_close(json, '}');
}

static void put_stack(struct json *json, const struct options *options, const struct stack *stack,
                      const char *title)
{
    json_open(json, NULL, '{');
    put_message(json, "message", title);
    json_open(json, "frames", '[');
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        json_open(json, NULL, '{');
        put_location(json, "location", options, frame,
                     frame->function ? frame->function : place_location(frame));
        if (frame->module)
            json_put_string(json, "module", text_base_name(frame->module));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_result(struct json *json, const struct options *options,
                       const struct finding *finding)
{
    static const char *const states[] = {NULL, "new", "updated", "unchanged"};
    json_open(json, NULL, '{');
    json_put_string(json, "ruleId", kinds[finding->kind].name);
    json_put_string(json, "level", severity_names[finding_severity(finding)]);
    put_message(json, "message",
                pool_format("%s; %s", subject_headline(finding), wording_advice(finding)));
    json_open(json, "locations", '[');
    const struct stack *subject = subject_stack(finding);
    put_location(json, NULL, options, repository_frame(options, subject), subject->call);
    json_close(json, ']');
    json_open(json, "stacks", '[');
    put_stack(json, options, subject, subject->call);
    if (subject != finding->stack)
        put_stack(json, options, finding->stack,
                  pool_format(finding->kind == KIND_EXHAUSTION ? "%s is refused" : "%s holds most",
                              finding->stack->call));
    FOR_EACH(related, finding->related)
        put_stack(json, options, related->stack,
                  pool_format("%s %s", relations[related->relation].phrase, related->stack->call));
    const struct failure *failure = wording_worst_failure(finding);
    if (failure)
        put_stack(json, options, failure->stack, pool_format("%s fails", failure->stack->call));
    json_close(json, ']');
    json_open(json, "partialFingerprints", '{');
    json_put_string(json, "refaudit/v1", finding->fingerprint);
    json_close(json, '}');
    if (finding->gate.baseline)
        json_put_string(json, "baselineState", states[finding->gate.baseline]);
    json_open(json, "suppressions", '[');
    if (finding->gate.suppressed_by) {
        json_open(json, NULL, '{');
        json_put_string(json, "kind", "external");
        json_put_string(json, "justification", finding->gate.suppressed_by);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_tool(struct json *json)
{
    json_open(json, "tool", '{');
    json_open(json, "driver", '{');
    json_put_string(json, "name", "refaudit");
    json_put_string(json, "version", REFAUDIT_VERSION);
    json_open(json, "rules", '[');
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        json_open(json, NULL, '{');
        json_put_string(json, "id", kinds[kind].name);
        put_message(json, "shortDescription", kinds[kind].meaning);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, '}');
}

static void put_notification(struct json *json, const char *level, const char *text)
{
    json_open(json, NULL, '{');
    json_put_string(json, "level", level);
    put_message(json, "message", text);
    json_close(json, '}');
}

/* Errors come first, so that they are the last to be left out. */
static result_list list_results(const struct report *report, const struct options *options)
{
    result_list results = {0}, others = {0};
    /* GitHub opens an alert even for a suppressed result, so only --verbose lists those. */
    FOR_EACH(finding, report->findings) {
        bool is_shown = finding_is_shown(*finding);
        result_list *list =
            is_shown && finding_severity(*finding) == SEVERITY_ERROR ? &results : &others;
        if (is_shown || options->values.text[OPTION_VERBOSE])
            APPEND(*list, *finding);
    }
    FOR_EACH(finding, others)
        APPEND(results, *finding);
    return results;
}

static void put_invocation(struct json *json, const struct report *report, size_t result_count)
{
    json_open(json, "invocations", '[');
    json_open(json, NULL, '{');
    json_put_bool(json, "executionSuccessful", report->verdict <= VERDICT_FINDINGS);
    json_open(json, "toolExecutionNotifications", '[');
    FOR_EACH(problem, report->problems)
        put_notification(json, "error", *problem);
    put_notification(json, "note", wording_summary(report));
    if (result_count > MOST_RESULTS)
        put_notification(
            json, "warning",
            pool_format("only the first %s of %s findings are listed, which is GitHub's limit",
                        text_number(MOST_RESULTS), text_number(result_count)));
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, ']');
}

void render_sarif(FILE *out, const struct report *report, const struct options *options)
{
    struct json json = {out, .indented_depth = 5};
    json_open(&json, NULL, '{');
    json_put_string(&json, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    json_put_string(&json, "version", "2.1.0");
    json_open(&json, "runs", '[');
    json_open(&json, NULL, '{');
    put_tool(&json);
    result_list results = list_results(report, options);
    put_invocation(&json, report, results.count);
    json_open(&json, "originalUriBaseIds", '{');
    json_open(&json, "SRCROOT", '{');
    json_put_string(&json, "uri", as_uri("file://", pool_format("%s/", repository_root(options))));
    json_close(&json, '}');
    json_close(&json, '}');
    json_open(&json, "results", '[');
    for (size_t i = 0; i < results.count && i < MOST_RESULTS; i++)
        put_result(&json, options, results.items[i]);
    json_close(&json, ']');
    json_close(&json, '}');
    json_close(&json, ']');
    json_close(&json, '}');
}
