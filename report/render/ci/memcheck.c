/*
 * The log for `ctest -T memcheck`. CTest counts the lines that look like valgrind's errors, so each
 * failing finding starts with such a line.
 */
#include "base/text.h"
#include "render/ci/subject.h"
#include "render/renderers.h"
#include "words/path_lines.h"
#include "words/wording.h"

static const char *defect_line(const struct finding *finding)
{
    if (finding->kind == KIND_USE_AFTER_RELEASE || finding_is_of_process(finding))
        return "Invalid read of size 8";
    bool has_run_out = finding->kind == KIND_EXHAUSTION;
    if (kinds[finding->kind].counts_calls && !has_run_out)
        return "Invalid free() / delete / delete[] / realloc()";
    return pool_format("%s bytes in %s blocks are %s lost in loss record 1 of 1",
                       text_number(has_run_out ? finding->shortage.moment->bytes : finding->bytes),
                       text_number(has_run_out ? finding->shortage.moment->count : finding->count),
                       finding->kind == KIND_LEAK ? "definitely" : "possibly");
}

static void put_line(FILE *out, int32_t pid, const char *text)
{
    fprintf(out, "==%d== ", pid);
    text_print(out, text);
    fputc('\n', out);
}

void render_memcheck(FILE *out, const struct report *report, const struct options *options)
{
    (void)options;
    FOR_EACH(item, report->findings) {
        const struct finding *finding = *item;
        int32_t pid = finding->shares.items[0].process->pid;
        if (!finding->gate.fails)
            continue;
        put_line(out, pid, defect_line(finding));
        put_line(out, pid,
                 pool_format("  %s: %s", kinds[finding->kind].name, subject_headline(finding)));
        if (wording_holder(finding))
            put_line(out, pid, pool_format("  holder: %s", wording_holder(finding)));
        if (finding_leading_holder(finding))
            put_line(
                out, pid,
                pool_format("  held: %s", wording_holding_at(finding_leading_holder(finding))));
        path_lines lines = path_lines_of(finding, PATH_LINES_IN_BRIEF);
        FOR_EACH(line, lines)
            put_line(out, pid, pool_format("  %s: %s", line->label, line->text));
        if (finding->injected.count)
            put_line(out, pid,
                     pool_format("  repeat: %s", wording_worst_failure(finding)->command));
        const struct stack *stack = subject_stack(finding);
        for (size_t i = stack->site; i < stack->depth; i++)
            put_line(out, pid, pool_format("    at %s", place_as_caller(stack->frames[i])));
    }
    put_line(out, 0, wording_summary(report));
}
