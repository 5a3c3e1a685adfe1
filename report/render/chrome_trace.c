/*
 * Writes --trace in Chrome's JSON format, which Perfetto opens. Each operation is an instant event,
 * and each type has a counter of live handles.
 */
#include "base/json_writer.h"
#include "render/renderers.h"
#include "words/wording.h"

#include <inttypes.h>

static void open_event(struct json *json, const char *phase, const char *name,
                       const struct operation *operation, uint64_t ns)
{
    char microseconds[32];
    snprintf(microseconds, sizeof microseconds, "%" PRIu64 ".%03" PRIu64, ns / 1000, ns % 1000);
    json_open(json, NULL, '{');
    json_put_string(json, "ph", phase);
    json_put_string(json, "name", name);
    json_put_raw(json, "ts", microseconds);
    json_put_number(json, "pid", (uint32_t)operation->process->pid);
    json_put_number(json, "tid", operation->thread);
    json_open(json, "args", '{');
}

static void close_event(struct json *json)
{
    json_close(json, '}');
    json_close(json, '}');
}

void render_chrome_trace(FILE *out, const struct report *report)
{
    struct json json = {out, .indented_depth = 2};
    struct map_entry *held = NULL, *live = NULL, *places = NULL;
    json_open(&json, NULL, '{');
    json_open(&json, "traceEvents", '[');
    FOR_EACH(operation, report->operations) {
        uint64_t ns = report_elapsed_ns(report, operation);
        char handle[24];
        snprintf(handle, sizeof handle, "0x%" PRIx64, operation->address);
        open_event(&json, "i", operation->stack->call, operation, ns);
        json_put_string(&json, "operation", role_names[operation->role]);
        json_put_string(&json, "handle", handle);
        json_put_number(&json, "count", operation->count);
        json_put_string(&json, "site", place_of_site(&places, operation->stack));
        close_event(&json);

        uint64_t track = hash_text((uintptr_t)operation->process, operation->type);
        bool *is_held = map_value(&held, track, operation->address, sizeof *is_held);
        uint64_t *count = map_value(&live, track, 0, sizeof *count);
        if (*is_held == (operation->count > 0))
            continue;
        *is_held = !*is_held;
        *count = *is_held ? *count + 1 : *count - 1;
        open_event(&json, "C", operation->type, operation, ns);
        json_put_number(&json, "live", *count);
        close_event(&json);
    }
    json_close(&json, ']');
    json_close(&json, '}');
}
