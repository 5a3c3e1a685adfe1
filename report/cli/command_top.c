/* `refaudit top`: a live table of the sites that hold handles. Its parts are in top/. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/pipeline.h"
#include "cli/top/screen.h"
#include "cli/top/snapshots.h"

#include <unistd.h>

int command_top(struct options *options)
{
    const char *operand = options->operands[0];
    if (!operand || options->operands[1])
        fail("top needs one process id or folder of ledgers");
    snapshots_check(options);
    pipeline_prepare(options);
    struct view view;
    view_open(&view, options, operand);

    bool is_counted = options->values.text[OPTION_SNAPSHOTS], is_written = true;
    if (isatty(STDOUT_FILENO) && !is_counted && !options->output_count &&
        !text_equal(getenv("TERM"), "dumb"))
        screen_watch(&view, (double)options->values.number[OPTION_INTERVAL] / 1000);
    else
        is_written = snapshots_write(
            &view, options, is_counted ? options->values.number[OPTION_SNAPSHOTS] : UINT64_MAX);
    view_close(&view);
    return is_written ? 0 : STATUS_OWN_FAILURE;
}
