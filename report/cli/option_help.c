#include "cli/option_help.h"

#include "base/memory.h"
#include "common/option_table.h"

#include <string.h>

enum {
    HELP_COLUMN = 29,
    LINE_WIDTH = 100,
};

static const char *const headings[TASK_COUNT] = {
    [TASK_OUTPUT] = "Writing the report",
    [TASK_GATE] = "Deciding what fails the run",
    [TASK_ACCEPT] = "Accepting known findings",
    [TASK_CAUSE] = "Finding the cause",
    [TASK_FAILURES] = "Making calls fail",
    [TASK_WATCH] = "Watching a running program",
    [TASK_LATER] = "Reporting later, or on another machine",
    [TASK_RECORDER] = "Tuning the recorder",
};

static void print_wrapped(FILE *out, const char *text)
{
    while (strlen(text) > LINE_WIDTH - HELP_COLUMN) {
        const char *space = memrchr(text, ' ', LINE_WIDTH - HELP_COLUMN + 1);
        if (!space)
            break;
        fprintf(out, "%.*s\n%*s", (int)(space - text), text, HELP_COLUMN, "");
        text = space + 1;
    }
    fprintf(out, "%s\n", text);
}

void option_help_print(FILE *out, unsigned commands)
{
    enum option_task task = TASK_COUNT;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_info *info = option_info(id);
        if (!(info->commands & commands))
            continue;
        if (info->task != task)
            fprintf(out, "\n%s:\n", headings[info->task]);
        task = info->task;
        fprintf(out, "%-*s", HELP_COLUMN,
                pool_format("  --%s %s ", info->name, info->value ? info->value : ""));
        print_wrapped(out, info->preset ? pool_format("%s (default: %u)", info->help, info->preset)
                                        : info->help);
    }
}
