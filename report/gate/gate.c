#include "gate/gate.h"

#include "gate/baseline_file.h"

static void hide_small(struct report *report, uint64_t least)
{
    size_t kept = 0;
    FOR_EACH(finding, report->findings) {
        if ((*finding)->count >= least || (*finding)->shortage.moment)
            report->findings.items[kept++] = *finding;
        else
            report->hidden += finding_matters(*finding);
    }
    report->findings.count = kept;
}

struct allowances gate_read_allowances(const struct options *options)
{
    struct allowances allowances = {0};
    const char *mistake = NULL, *baseline = options->values.text[OPTION_BASELINE];
    for (size_t i = 0; !mistake && i < options->suppression_files.count; i++)
        mistake = suppressions_read(&allowances.rules, options->suppression_files.items[i]);
    if (!mistake && baseline)
        mistake = baseline_read(&allowances.baseline, baseline);
    if (mistake)
        fail("%s", mistake);
    if (!options->values.text[OPTION_NO_STOCK_SUPPRESSIONS])
        suppressions_add_stock(&allowances.rules);
    return allowances;
}

void gate_judge(struct report *report, const struct options *options,
                const struct allowances *allowances)
{
    suppressions_apply(allowances->rules, report, options);
    if (allowances->baseline.is_given)
        baseline_apply(&allowances->baseline, report);
    hide_small(report, options->values.number[OPTION_MIN_COUNT]);
    report_sort(report);

    bool has_findings = report->hidden;
    FOR_EACH(item, report->findings) {
        struct finding *finding = *item;
        /*
         * The trend describes all the handles that the site made. It says nothing about a finding
         * with only a few of them, such as a single leak at a busy site.
         */
        if (finding->count < LEAST_TO_GROW)
            finding->usage.trend = TREND_NONE;
        has_findings |= finding_matters(finding);
        finding->gate.fails =
            finding_is_open(finding) &&
            ((finding->is_only_note ? options->failing_notes : options->failing_kinds) >>
                 finding->kind &
             1);
        report->gate_failed |= finding->gate.fails;
        if (finding_needs_attention(finding) && finding->stack->complaint)
            report_note(report, finding->stack->complaint);
    }
    FOR_EACH(gap, report->gaps)
        (report->gate_failed ? report_note : report_problem)(report, *gap);
    report->gate_failed |= !report->calls && options->values.text[OPTION_REQUIRE_CALLS];
    report->verdict = report->problems.count ? VERDICT_INCOMPLETE
                      : has_findings         ? VERDICT_FINDINGS
                      : report->calls        ? VERDICT_CLEAN
                                             : VERDICT_NOTHING_SEEN;
}
