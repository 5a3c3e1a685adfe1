#include "cli/top/table.h"

#include "base/text.h"
#include "words/path_lines.h"
#include "words/sparkline.h"
#include "words/wording.h"

enum {
    HEADER_LINES = 2,
    REMARKS_ON_SCREEN = 3,
};

void table_print_line(FILE *out, const char *style, const char *text, const char *ending)
{
    fputs(style, out);
    text_print_for_log(out, text);
    fputs(ending, out);
}

static const char *header(const struct view *view)
{
    const struct report *report = &view->report;
    uint64_t live = 0, bytes = 0, peak = 0, resident = 0;
    FOR_EACH(total, report->totals)
        live += total->live;
    FOR_EACH(process, report->processes) {
        bytes += (*process)->live_bytes;
        peak += (*process)->peak_bytes;
        resident += (*process)->end == END_RUNNING ? (*process)->resident_bytes : 0;
    }
    const char *text = pool_format("refaudit top: %s, %s; %s; %s",
                                   text_counted(report->processes.count, "process", "processes"),
                                   view_is_running(view) ? "running" : "none running",
                                   text_counted(live, "live handle", "live handles"),
                                   text_counted(report->calls, "call", "calls"));
    if (peak)
        text = pool_format("%s; %s live, peak %s", text, text_bytes(bytes), text_bytes(peak));
    if (resident)
        text = pool_format("%s; %s resident", text, text_bytes(resident));
    return report->problems.count ? text_joined(text, "; ", report->problems.items[0]) : text;
}

static const char *row_text(const struct row *row)
{
    const struct finding *finding = row->finding;
    const char *shape = sparkline(finding->usage.timeline, 8);
    const char *text =
        pool_format("%11s %11s %+12.0f  %-8s  %-17s %s%s", text_number(finding->count),
                    finding->bytes ? text_bytes(finding->bytes) : "", row->rate, shape ? shape : "",
                    finding->type.name, place_with_function(stack_site(finding->stack)),
                    place_via(finding->via));
    if (finding->extra_references)
        text = pool_format("%s (%s references)", text,
                           text_number(finding_amount(finding).references));
    uint64_t peak = 0;
    FOR_EACH(series, finding->usage.timeline)
        peak += series_peak_bytes(*series);
    return peak > finding->bytes ? pool_format("%s (peak %s)", text, text_bytes(peak)) : text;
}

static text_list remarks_of(const struct report *report)
{
    text_list remarks = {0};
    FOR_EACH(item, report->findings) {
        const struct finding *finding = *item;
        if (finding->kind != KIND_EXHAUSTION || !finding_is_open(finding))
            continue;
        const struct holding *lead = finding_leading_holder(finding);
        const char *remark =
            pool_format("%s: %s, at %s%s%s", kinds[finding->kind].name, wording_headline(finding),
                        place_with_function(stack_site(finding->stack)),
                        lead ? "; held then: " : "", lead ? wording_holding_at(lead) : "");
        APPEND(remarks, path_lines_after(remark, finding, 1));
    }
    FOR_EACH(note, report->notes)
        APPEND(remarks, pool_format("note: %s", *note));
    return remarks;
}

size_t table_other_lines(const struct view *view)
{
    size_t remarks = remarks_of(&view->report).count;
    return HEADER_LINES + (remarks < REMARKS_ON_SCREEN ? remarks : REMARKS_ON_SCREEN);
}

void table_print(FILE *out, const struct view *view, size_t first, size_t count, bool is_screen)
{
    const char *ending = is_screen ? "\033[0m\033[K\n" : "\n";
    table_print_line(out, "", header(view), ending);
    table_print_line(out, is_screen ? "\033[1m" : "",
                     "       live       bytes   per second  trend     type              site",
                     ending);
    for (size_t i = first; i < view->rows.count && i < first + count; i++) {
        const struct row *row = &view->rows.items[i];
        table_print_line(out, is_screen && row->key == view->selected ? "\033[7m" : "",
                         row_text(row), ending);
    }
    text_list remarks = remarks_of(&view->report);
    for (size_t i = 0; i < remarks.count && (!is_screen || i < REMARKS_ON_SCREEN); i++)
        table_print_line(out, "", remarks.items[i], ending);
}
