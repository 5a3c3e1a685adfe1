/*
 * Writes --trace: every operation on a handle, in order of time, for users who want to count
 * references by hand.
 */
#include "base/text.h"
#include "render/renderers.h"
#include "words/wording.h"

#include <inttypes.h>

static int compare_times(const void *left, const void *right)
{
    return ORDER(operation_unix_ns(left), operation_unix_ns(right));
}

void render_trace(FILE *out, const struct report *report, const struct options *options)
{
    SORT(report->operations, compare_times);
    if (text_ends_with(options->values.text[OPTION_TRACE], ".json")) {
        render_chrome_trace(out, report);
        return;
    }
    fputs("# seconds\tpid\tthread\toperation\ttype\thandle\tcount\tcall\tsite\n", out);
    struct map_entry *places = NULL;
    FOR_EACH(operation, report->operations) {
        uint64_t ns = report_elapsed_ns(report, operation);
        fprintf(out, "%" PRIu64 ".%09" PRIu64 "\t%d\t%u\t%s\t", ns / 1000000000, ns % 1000000000,
                operation->process->pid, operation->thread, role_names[operation->role]);
        text_print(out, operation->type);
        fprintf(out, "\t0x%" PRIx64 "\t%u\t", operation->address, operation->count);
        text_print(out, operation->stack->call);
        fputc('\t', out);
        text_print(out, place_of_site(&places, operation->stack));
        fputc('\n', out);
    }
}
