/* Feeds the reader that FUZZ_READER names, and renders whatever it accepts in every format. */
#include "base/text.h"
#include "base/user_file.h"
#include "cli/arguments.h"
#include "diagnose/diagnose.h"
#include "gate/baseline_file.h"
#include "gate/gate.h"
#include "render/formats.h"

#include <string.h>

static void render_all(struct report *report, const struct options *options,
                       const struct allowances *allowances)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    gate_judge(report, options, allowances);
    char *names = pool_text(format_names()), *name;
    while ((name = strsep(&names, ", ")))
        if (*name)
            format_named(name)->render(nowhere, report, options);
    render_trace(nowhere, report, options);
}

static void fuzz_ledger(const uint8_t *data, size_t size)
{
    struct options options = options_defaults(FOR_REPORT);
    options_try_text(&options, size % 2 ? "verbose trace=x max-live=cl_event=1" : "trace=x.json");
    struct ledger_file file = {.path = "fuzz", .bytes = memcpy(allocate(size, 1), data, size)};
    /* Most changes of length would otherwise end at the check for truncation. */
    if (size > LEDGER_HEADER_SIZE && size % 7)
        ((struct ledger_header *)file.bytes)->size = size;
    struct report report = {0};
    if (!ledger_file_index(&file, size))
        diagnose(&report, &file, &options);
    ledger_file_free(&file);
    render_all(&report, &options, &(struct allowances){0});
}

static void fuzz_allowances(const uint8_t *data, size_t size, bool is_baseline)
{
    static const struct frame frame = {"solve", "/src/solver.c", "/bin/solver", .line = 7},
                              *frames[] = {&frame};
    static const struct stack stack = {"clCreateBuffer", "opencl", .frames = frames, .depth = 1};
    struct options options = options_defaults(FOR_REPORT);
    struct allowances allowances = {0};
    struct report report = {.calls = 1};
    struct process process = {.host = "", .label = size % 2 ? "solve" : NULL};
    char *text;
    if (user_file_decode((const char *)data, size, &text) ||
        (is_baseline ? baseline_parse(&allowances.baseline, text, "fuzz")
                     : suppressions_parse(&allowances.rules, text, "fuzz")))
        return;
    APPEND(report.processes, &process);
    report_add(&report, &process, KIND_LEAK,
               &(struct handle_type){"cl_mem", "opencl", "clReleaseMemObject"}, &stack, 2);
    render_all(&report, &options, &allowances);
}

static void fuzz_options(const uint8_t *data, size_t size)
{
    struct options options = options_defaults(FOR_RUN), again = options;
    if (options_try_text(&options, pool_format("%.*s", (int)size, (const char *)data)))
        return;
    const char *label = pool_text(options.values.text[OPTION_LABEL]);
    if (options_try_text(&again,
                         options_for_recorder(options, options.values.text[OPTION_LEDGER_DIR])) ||
        !text_equal(label, again.values.text[OPTION_LABEL]))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *reader = getenv("FUZZ_READER");
    if (text_equal(reader, "ledgers"))
        fuzz_ledger(data, size);
    else if (text_equal(reader, "options"))
        fuzz_options(data, size);
    else if (text_equal(reader, "baselines") || text_equal(reader, "suppressions"))
        fuzz_allowances(data, size, text_equal(reader, "baselines"));
    else
        fail("FUZZ_READER must name a folder in tests/samples");
    pool_release();
    return 0;
}
