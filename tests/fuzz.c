/* Feeds the reader that FUZZ_READER names, and renders whatever it accepts in every format. */
#include "analysis/diagnose.h"
#include "analysis/gate.h"
#include "render/formats.h"
#include "text.h"

#include <string.h>

static void render_all(struct report *report, const struct options *options)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    gate_judge(report, options);
    char *names = pool_text(format_names()), *name;
    while ((name = strsep(&names, ", ")))
        if (*name)
            format_named(name)->render(nowhere, report, options);
    render_trace(nowhere, report, options);
}

static void fuzz_ledger(const uint8_t *data, size_t size)
{
    struct options options = options_defaults(FOR_REPORT);
    options_try_text(&options, size % 2 ? "verbose trace=x max-live=cl_event=1" : "");
    struct ledger_file file = {.path = "fuzz", .bytes = memcpy(allocate(size, 1), data, size)};
    /* Most changes of length would otherwise end at the check for truncation. */
    if (size > LEDGER_HEADER_SIZE && size % 7)
        ((struct ledger_header *)file.bytes)->size = size;
    struct report report = {0};
    if (!ledger_file_index(&file, size))
        diagnose(&report, &file, &options);
    ledger_file_free(&file);
    render_all(&report, &options);
}

static void fuzz_options(const uint8_t *data, size_t size)
{
    struct options options = options_defaults(FOR_RUN), again = options;
    if (options_try_text(&options, pool_format("%.*s", (int)size, (const char *)data)))
        return;
    const char *label = pool_text(options.given[OPTION_LABEL]);
    if (options_try_text(&again, options_for_recorder(&options)) ||
        !text_equal(label, again.given[OPTION_LABEL]))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *reader = getenv("FUZZ_READER");
    if (text_equal(reader, "ledgers"))
        fuzz_ledger(data, size);
    else if (text_equal(reader, "options"))
        fuzz_options(data, size);
    else
        fail("FUZZ_READER must name a folder in tests/samples");
    pool_release();
    return 0;
}
