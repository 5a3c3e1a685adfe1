/* GitHub Actions: annotations, and a table added to the step's summary. */
#include "base/text.h"
#include "model/repository.h"
#include "render/ci/subject.h"
#include "render/renderers.h"
#include "words/path_lines.h"
#include "words/wording.h"

enum {
    SUMMARY_ROWS = 100
};

static void percent_encode(FILE *out, char character)
{
    fprintf(out, "%%%02X", character);
}

static void put_message(FILE *out, const char *text)
{
    text_print_escaped(out, text, "%\r\n", percent_encode);
    fputc('\n', out);
}

static void annotate(FILE *out, const struct finding *finding, const struct options *options)
{
    const struct frame *frame = repository_frame(
        options, finding->shortage.moment ? subject_stack(finding) : wording_lead(finding));
    const char *path = repository_path(options, frame->file);
    fprintf(out, "::%s ", finding->gate.fails ? "error" : "warning");
    if (frame->file && frame->line) {
        fputs("file=", out);
        text_print_escaped(out, path ? path : frame->file, "%\r\n:,", percent_encode);
        fprintf(out, ",line=%u,", frame->line);
    }
    fprintf(out, "title=refaudit %s::", kinds[finding->kind].name);
    put_message(out, pool_format("%s\nat %s, in %s\nhelp: %s", subject_headline(finding),
                                 place_with_function(stack_site(subject_stack(finding))),
                                 wording_processes(finding), wording_advice(finding)));
}

static void put_cell(FILE *out, const char *text)
{
    text_print_escaped(out, text, "\\`*_[]<>&|~$!#@:", text_escape_as_entity);
    fputs(" | ", out);
}

static void add_step_summary(const struct report *report)
{
    const char *path = getenv("GITHUB_STEP_SUMMARY");
    FILE *out = path && *path ? fopen(path, "ae") : NULL;
    if (!out)
        return;
    fprintf(out, "### refaudit: %s\n\n", wording_summary(report));
    size_t rows = 0;
    FOR_EACH(finding, report->findings) {
        if (!finding_is_shown(*finding) || rows == SUMMARY_ROWS)
            continue;
        if (rows++ == 0)
            fputs("| kind | finding | site | in |\n|---|---|---|---|\n", out);
        fprintf(out, "| %s | ", kinds[(*finding)->kind].name);
        put_cell(out, path_lines_after(subject_headline(*finding), *finding, 1));
        put_cell(out, place_with_function(stack_site(subject_stack(*finding))));
        put_cell(out, wording_processes(*finding));
        fputc('\n', out);
    }
    fputc('\n', out);
    fclose(out);
}

void render_github(FILE *out, const struct report *report, const struct options *options)
{
    /* Problems come first, since GitHub shows only the first ten errors of a step. */
    FOR_EACH(problem, report->problems) {
        fputs("::error title=refaudit incomplete::", out);
        put_message(out, *problem);
    }
    FOR_EACH(finding, report->findings)
        if (finding_is_shown(*finding))
            annotate(out, *finding, options);
    fprintf(out, "%srefaudit: %s\n", report->calls ? "" : "::warning::", wording_summary(report));
    add_step_summary(report);
}
