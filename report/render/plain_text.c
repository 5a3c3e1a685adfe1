/* The text report, for people. It puts the line to fix first, and aims to fit on one screen. */

#include "base/text.h"
#include "render/renderers.h"
#include "symbols/source.h"
#include "words/failures.h"
#include "words/folds.h"
#include "words/help.h"
#include "words/path_lines.h"
#include "words/sparkline.h"
#include "words/wording.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

enum {
    SHOWN_IN_FULL = 4,
    SHOWN_AT_ALL = 12,
    NOTES_SHOWN = 5,
    CALLERS_SHOWN = 3,
    CALLERS_WIDTH = 150,
};

struct page {
    FILE *out;
    bool has_colour;
    bool is_verbose;
    bool names_processes;
};

static const char BOLD[] = "1", DIM[] = "2", BLUE[] = "1;34", PLAIN[] = "";
static const char *const severity_colours[SEVERITY_COUNT] = {"1;31", "1;33", "1;36"};

static PRINTF_LIKE(3, 4) void put(const struct page *page, const char *colour, const char *format,
                                  ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_arguments(format, arguments);
    va_end(arguments);
    bool paints = page->has_colour && *colour;
    if (paints)
        fprintf(page->out, "\033[%sm", colour);
    text_print_for_log(page->out, text);
    if (paints)
        fputs("\033[0m", page->out);
    free(text);
}

static void end_line(const struct page *page)
{
    fputc('\n', page->out);
}

static void put_detail(const struct page *page, const char *label, const char *text)
{
    if (!text)
        return;
    put(page, BOLD, "  %s", label);
    put(page, PLAIN, " %s", text);
    end_line(page);
}

static void put_source(const struct page *page, const struct frame *frame)
{
    const char *line = source_line(frame);
    if (!line)
        return;
    put(page, BLUE, "%5u |", frame->line);
    put(page, PLAIN, "     %s", line);
    end_line(page);
}

static void put_site(const struct page *page, const struct frame *frame)
{
    put(page, BLUE, "  --> ");
    put(page, PLAIN, "%s", place_with_function(frame));
    end_line(page);
    put_source(page, frame);
}

static void put_whole_stack(const struct page *page, const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        put(page, frame->is_foreign ? DIM : PLAIN, "      #%-2zu %s%s", i, place_as_caller(frame),
            frame->inlined        ? " [inlined]"
            : frame->is_tail_call ? " [tail call]"
                                  : "");
        end_line(page);
    }
}

static void put_callers(const struct page *page, const struct stack *stack,
                        const struct frame *after)
{
    size_t i = stack->site, shown = 0, width = 0;
    while (stack->frames[i] != after)
        i++;
    while (++i < stack->depth) {
        if (stack->frames[i]->is_foreign)
            continue;
        const char *text = place_as_caller(stack->frames[i]);
        width += strlen(text);
        if (shown == CALLERS_SHOWN || (shown && width > CALLERS_WIDTH)) {
            put(page, DIM, ", ...");
            break;
        }
        put(page, DIM, "%s%s", shown++ ? ", " : "      called from ", text);
    }
    if (shown)
        end_line(page);
}

static void put_stack(const struct page *page, const struct stack *stack)
{
    const struct frame *holder = stack->wrapped_by;
    put_site(page, stack_site(stack));
    if (stack->site > stack->first_own && !page->is_verbose) {
        put(page, DIM, "      through %s", place_as_caller(stack->frames[stack->first_own]));
        end_line(page);
    }
    if (holder)
        put_site(page, holder);
    if (page->is_verbose)
        put_whole_stack(page, stack);
    else
        put_callers(page, stack, holder ? holder : stack_site(stack));
    if (stack->is_cut) {
        put(page, DIM, "      this stack was cut short; a larger --depth keeps its outer callers");
        end_line(page);
    }
    if (stack->why_unfinished) {
        put(page, DIM, "      outer callers may be missing: the last frame %s",
            stack->why_unfinished);
        end_line(page);
    }
}

static void put_related(const struct page *page, const struct related *related)
{
    const struct stack *stack = related->stack;
    put(page, BOLD, "  %s", relations[related->relation].phrase);
    put(page, PLAIN, " %s", stack->call);
    if (related->relation == RELATION_SUSPECT || page->is_verbose) {
        end_line(page);
        put_stack(page, stack);
        return;
    }
    put(page, PLAIN, " at %s", place_with_function(stack_site(stack)));
    end_line(page);
    if (related->relation != RELATION_CREATED)
        put_callers(page, stack, stack_site(stack));
}

static void put_history(const struct page *page, history steps)
{
    if (steps.count) {
        put(page, BOLD, "  the history of one of them:");
        end_line(page);
    }
    FOR_EACH(step, steps) {
        const struct frame *holder = step->stack->wrapped_by;
        put(page, PLAIN, "    %c%-9s %s at %s%s%s",
            step->role == ROLE_LEND      ? ' '
            : step->role == ROLE_RELEASE ? '-'
                                         : '+',
            step->role == ROLE_LEND ? "lent" : text_number(step->count), step->stack->call,
            place_with_function(stack_site(step->stack)), holder ? ", for " : "",
            holder ? place_with_function(holder) : "");
        if (step->unmatched)
            put(page, severity_colours[SEVERITY_ERROR], "  <- %s unmatched",
                text_number(step->unmatched));
        end_line(page);
        if (!holder)
            put_callers(page, step->stack, stack_site(step->stack));
    }
}

static void put_headline(const struct page *page, const struct finding *finding)
{
    put(page, severity_colours[finding_severity(finding)], "%s:", kinds[finding->kind].name);
    put(page, BOLD, " %s", wording_headline(finding));
}

static void put_trend(const struct page *page, const struct finding *finding)
{
    const char *shape = sparkline(finding->usage.timeline, 8);
    if (finding->usage.trend != TREND_NONE)
        put(page, PLAIN, "   %s%s%s", shape ? shape : "", shape ? " " : "",
            trend_names[finding->usage.trend]);
    if (finding->gate.baseline == BASELINE_NEW)
        put(page, PLAIN, "   (new)");
    else if (finding->gate.baseline == BASELINE_GROWN)
        put(page, PLAIN, "   (was %s)", wording_as_it_was(finding));
}

static void put_holdings(const struct page *page, const struct moment *moment,
                         const struct holding *shown, size_t most)
{
    size_t count = 0;
    FOR_EACH(holding, moment->largest) {
        /* Less than a hundredth of both the bytes and the handles is not worth a line. */
        bool is_small = holding->bytes <= moment->bytes / 100 &&
                        (holding->count <= moment->count / 100 || holding->count < LEAST_TO_GROW);
        if (holding == shown || (!page->is_verbose && (is_small || count++ >= most)))
            continue;
        put(page, PLAIN, "  %s", wording_holding_at(holding));
        end_line(page);
    }
}

static void put_paths(const struct page *page, const struct finding *finding)
{
    path_lines lines = path_lines_of(finding, page->is_verbose ? SIZE_MAX : PATH_LINES_IN_BRIEF);
    FOR_EACH(line, lines)
        put_detail(page, pool_format("%s:", line->label), line->text);
}

/* For an exhaustion or a limit. The line that holds the memory comes before the refused call. */
static void put_moment(const struct page *page, const struct finding *finding)
{
    const struct moment *moment = finding->shortage.moment;
    const struct holding *lead = finding_leading_holder(finding);
    const struct series *series = lead->series;
    const char *shape = lead->is_growing ? sparkline((timeline){&series, 1}, 8) : NULL;
    put(page, BOLD, "  %s", wording_holding(lead));
    put(page, PLAIN, " from %s   %s%s%s", lead->stack->call, shape ? shape : "", shape ? " " : "",
        lead->is_growing ? "growing" : "steady");
    end_line(page);
    put_stack(page, lead->stack);
    put_paths(page, finding);
    put_holdings(page, moment, lead, CALLERS_SHOWN);
    if (moment->bytes_in_segments > moment->bytes + finding->bytes)
        put_detail(
            page, "pools:",
            pool_format("had taken %s from the driver, so much of that was free but did not fit",
                        text_bytes(moment->bytes_in_segments)));
    if (finding->kind == KIND_EXHAUSTION &&
        stack_site(finding->stack)->place != stack_site(lead->stack)->place)
        put_detail(page, "refused at:", place_with_function(stack_site(finding->stack)));
}

static void put_peaks(const struct page *page, const struct report *report)
{
    if (!report->peak)
        return;
    put(page, BOLD, "peak: %s held at once", text_bytes(report->peak->bytes));
    put(page, PLAIN, ", %s after the first GPU call%s%s", text_duration(report->peak->ms),
        page->names_processes ? " of " : "",
        page->names_processes ? wording_process(report->peak->process) : "");
    end_line(page);
    put_holdings(page, report->peak, NULL, SIZE_MAX);
    FOR_EACH(total, report->totals)
        if (total->at_peak && total->at_peak->largest.count)
            put_detail(page, pool_format("%s:", total->type),
                       pool_format("at most %s, of which %s", text_bytes(total->at_peak->bytes),
                                   wording_holding_at(total->at_peak->largest.items)));
    end_line(page);
}

static void put_fold(const struct page *page, const struct fold *fold)
{
    const struct finding *finding = &fold->sum;
    bool has_holders = finding_leading_holder(finding);
    put_headline(page, finding);
    if (!has_holders || finding->gate.baseline)
        put_trend(page, finding);
    end_line(page);
    if (has_holders)
        put_moment(page, finding);
    else
        put_stack(page, finding->stack);
    for (size_t i = 1; page->is_verbose && i < fold->parts.count; i++) {
        put(page, DIM, "      and %s through", text_number(fold->parts.items[i]->count));
        end_line(page);
        put_whole_stack(page, fold->parts.items[i]->stack);
    }
    if (!page->is_verbose && fold->parts.count > 1) {
        put(page, DIM, "      and through %s",
            text_counted(fold->parts.count - 1, "other stack", "other stacks"));
        end_line(page);
    }
    if (finding->usage.growth)
        put_detail(page, "grew:",
                   pool_format("by %s in the last %s%s", text_number(finding->usage.growth),
                               text_duration(finding->usage.growth_ms), place_via(finding->via)));
    put_detail(page, "why:", finding->blame.why);
    FOR_EACH(related, finding->related)
        put_related(page, related);
    put_detail(page, "to settle it:", finding->blame.explain_command);
    if (page->is_verbose)
        put_history(page, finding->history);
    FOR_EACH(name, finding->names)
        put_detail(page, "named:", *name);
    if (!has_holders)
        put_paths(page, finding);
    FOR_EACH(other, fold->in_same_cycle)
        put_detail(page, "also in this cycle:",
                   pool_format("%s %s from %s", text_number((*other)->count), (*other)->type.name,
                               place_with_function(stack_site((*other)->stack))));
    put_detail(page, "holder:", wording_holder(finding));
    put_detail(page, "keeps alive:", wording_pins(finding));
    put_detail(page, "finished:", wording_completion(finding));
    const struct process *process = finding->shares.items[0].process;
    if (page->names_processes || process->label || process->rank >= 0)
        put_detail(page, "in:", wording_processes(finding));
    put_detail(page, "suppressed by:", finding->gate.suppressed_by);
    put_detail(page, "help:", help_for(finding));
    end_line(page);
}

static int compare_folds(const void *left_place, const void *right_place)
{
    const struct fold *left = *(struct fold *const *)left_place,
                      *right = *(struct fold *const *)right_place;
    int order = finding_compare(&left->sum, &right->sum);
    return order ? order : ORDER(left->rank, right->rank);
}

static uint64_t site_key(const struct finding *finding)
{
    /*
     * A finding that grows is not merged with others at its site, so that the report can name the
     * caller through which it grows.
     */
    return hash_number(finding->usage.growth ? (uintptr_t)finding : finding_fold_key(finding),
                       finding_is_open(finding));
}

static uint64_t site_key_if_shown(const struct finding *finding)
{
    return finding_is_shown(finding) ? site_key(finding) : 0;
}

static void put_remarks(const struct page *page, const char *label, text_list remarks)
{
    for (size_t i = 0; i < remarks.count; i++) {
        bool is_cut = i == NOTES_SHOWN && remarks.count > i + 1 && !page->is_verbose;
        put(page, BOLD, "refaudit: %s: ", label);
        put(page, PLAIN, "%s",
            is_cut ? pool_format("and %zu more; see --verbose", remarks.count - i)
                   : remarks.items[i]);
        end_line(page);
        if (is_cut)
            return;
    }
}

static void put_resident_memory(const struct page *page, const struct report *report)
{
    text_list lines = {0};
    FOR_EACH(item, report->processes) {
        const struct process *process = *item;
        uint64_t live = 0;
        FOR_EACH(total, process->totals)
            live += total->live;
        if (process->resident_bytes)
            APPEND(lines,
                   pool_format(
                       "%s (pid %d) had %s resident when last read, and at most %s; %s, with %s",
                       wording_process(process), process->pid, text_bytes(process->resident_bytes),
                       text_bytes(process->peak_resident_bytes),
                       text_counted(live, "handle is live", "handles are live"),
                       text_bytes(process->live_bytes)));
    }
    put_remarks(page, "memory", lines);
}

static struct page open_page(FILE *out, const struct report *report)
{
    const char *no_colour = getenv("NO_COLOR");
    return (struct page){.out = out,
                         .has_colour = isatty(fileno(out)) && !(no_colour && *no_colour) &&
                                       !text_equal(getenv("TERM"), "dumb"),
                         .names_processes = report->processes.count > 1};
}

static void put_summary(const struct page *page, const struct report *report)
{
    put_remarks(page, "error", report->problems);
    put(page, BOLD, "refaudit: %s", wording_summary(report));
    end_line(page);
}

void render_summary(FILE *out, const struct report *report)
{
    struct page page = open_page(out, report);
    put_summary(&page, report);
}

static void put_failure_fold(const struct page *page, const struct failure_fold *fold)
{
    const struct failure *failure = fold->failures.items[0];
    put_stack(page, failure->stack);
    stack_list stacks = {0};
    FOR_EACH(finding, fold->findings)
        APPEND(stacks, finding->stack);
    for (size_t i = 0; i < fold->findings.count; i++) {
        const struct finding *finding = &fold->findings.items[i];
        if (i == SHOWN_IN_FULL && !page->is_verbose) {
            put_detail(page, "and:", pool_format("%zu more", fold->findings.count - i));
            break;
        }
        if (finding_is_of_process(finding) && !i)
            continue;
        put_detail(page, pool_format("%s:", kinds[finding->kind].name),
                   pool_format("%s, at %s%s", wording_fact(finding),
                               place_with_function(stack_site(finding->stack)),
                               place_among(finding->stack, stacks)));
        if (page->is_verbose)
            put_whole_stack(page, finding->stack);
        FOR_EACH(related, finding->related)
            if (related->relation != RELATION_CREATED || page->is_verbose)
                put_related(page, related);
        put_detail(page, "suppressed by:", finding->gate.suppressed_by);
    }
    const char *others = NULL;
    for (size_t i = 1; i < fold->failures.count && (i <= CALLERS_SHOWN || page->is_verbose); i++)
        others = text_joined(others, ", ", wording_failure(fold->failures.items[i]));
    if (fold->failures.count > CALLERS_SHOWN + 1 && !page->is_verbose)
        others = pool_format("%s and %zu more", others, fold->failures.count - CALLERS_SHOWN - 1);
    put_detail(page, "the same if these fail:", others);
    put_detail(page, "help:", help_for(fold->findings.items));
    put_detail(page, "repeat:", failure->command);
    end_line(page);
}

static void put_failures(const struct page *page, const struct report *report)
{
    failure_fold_list folds = failures_fold(report, page->is_verbose);
    for (size_t i = 0; i < folds.count && (i < SHOWN_AT_ALL || page->is_verbose); i++) {
        const struct finding *first = folds.items[i]->findings.items;
        put(page, severity_colours[finding_severity(first)], "%s:", kinds[first->kind].name);
        put(page, BOLD, " %s", failures_headline(folds.items[i]));
        end_line(page);
        if (i < SHOWN_IN_FULL - 1 || page->is_verbose)
            put_failure_fold(page, folds.items[i]);
    }
    if (folds.count >= SHOWN_IN_FULL && !page->is_verbose) {
        put(page, DIM, "--verbose shows all %s in full, with the commands that repeat them",
            text_number(folds.count));
        end_line(page);
        end_line(page);
    }
    text_list ended = {0}, missed = {0};
    FOR_EACH(failure, report->injection.gave_up)
        if ((*failure)->ending || page->is_verbose)
            APPEND(ended, pool_format("%s if %s fails (--fail-at %s)",
                                      (*failure)->ending ? (*failure)->ending : "an exit",
                                      wording_failure(*failure), (*failure)->fail_at));
    put_remarks(page, "ended the program", ended);
    FOR_EACH(failure, report->injection.not_tried)
        APPEND(missed, pool_format("its run never reached %s", wording_failure(*failure)));
    put_remarks(page, "not tried", missed);
}

/*
 * Lists the processes that a signal killed. A clean report needs no list, since its summary is its
 * first line and says the same.
 */
static void put_deaths(const struct page *page, const struct report *report)
{
    text_list deaths = {0};
    FOR_EACH(process, report->processes)
        if ((*process)->signal && report->verdict != VERDICT_CLEAN)
            APPEND(deaths, pool_format("%s (pid %d) %s", wording_process(*process), (*process)->pid,
                                       wording_ending(*process)));
    put_remarks(page, "killed", deaths);
    if (deaths.count)
        end_line(page);
}

static void put_findings(const struct page *page, const struct report *report)
{
    fold_list folds = folds_of(report, page->is_verbose ? site_key : site_key_if_shown);
    SORT(folds, compare_folds);
    folds = page->is_verbose ? folds : folds_by_cycle(folds);
    for (size_t i = 0; i < folds.count; i++) {
        const struct finding *finding = &folds.items[i]->sum;
        if (i < SHOWN_IN_FULL || page->is_verbose) {
            put_fold(page, folds.items[i]);
            continue;
        }
        if (i == SHOWN_AT_ALL)
            break;
        put_headline(page, finding);
        put(page, PLAIN, ", at %s%s", place_with_function(stack_site(finding->stack)),
            finding->usage.trend == TREND_GROWING ? " (growing)" : "");
        end_line(page);
    }
    if (folds.count > SHOWN_IN_FULL && !page->is_verbose) {
        put(page, DIM, "--verbose shows all %s sites in full", text_number(folds.count));
        end_line(page);
        end_line(page);
    }
}

void render_text(FILE *out, const struct report *report, const struct options *options)
{
    struct page page = open_page(out, report);
    page.is_verbose = options->values.text[OPTION_VERBOSE];
    if (report->injection.has_run) {
        put_failures(&page, report);
    } else {
        put_deaths(&page, report);
        put_findings(&page, report);
        if (page.is_verbose) {
            put_peaks(&page, report);
            put_resident_memory(&page, report);
        }
    }
    /* A run in which nothing happened gets one line, like a clean one. */
    if (report->verdict == VERDICT_NOTHING_SEEN && report->notes.count == 1) {
        put(&page, BOLD, "refaudit: %s", wording_summary(report));
        put(&page, PLAIN, " (%s)", report->notes.items[0]);
        end_line(&page);
        return;
    }
    put_remarks(&page, "moved", report->moved);
    put_remarks(&page, "fixed", report->fixed);
    put_remarks(&page, "unused suppression", report->unused_rules);
    put_remarks(&page, "note", report->notes);
    /* The CMake package looks for these words. */
    if (report->gate_failed && options->values.text[OPTION_LABEL]) {
        put(&page, BOLD, "refaudit: %s failed the gate", options->values.text[OPTION_LABEL]);
        end_line(&page);
    }
    put_summary(&page, report);
}
