#include "diagnose/diagnose.h"

#include "base/text.h"
#include "diagnose/amounts/budgets.h"
#include "diagnose/amounts/exhaustion.h"
#include "diagnose/amounts/host_memory.h"
#include "diagnose/amounts/moments.h"
#include "diagnose/amounts/sites.h"
#include "diagnose/attempts.h"
#include "diagnose/bypassed.h"
#include "diagnose/held.h"
#include "diagnose/misuse.h"
#include "symbols/stacks.h"

#include <string.h>

static void add_totals(struct recording *recording)
{
    uint64_t live[UINT8_MAX + 1] = {0}, live_bytes[UINT8_MAX + 1] = {0};
    FOR_EACH(tally, recording->tallies) {
        live[(*tally)->gauge->head.tag] += (*tally)->live;
        live_bytes[(*tally)->gauge->head.tag] += (*tally)->live_bytes;
    }
    FOR_EACH(item, recording->tallies) {
        struct tally *tally = *item;
        if (tally->gauge->stack || (!tally->gauge->peak && !tally->created))
            continue;
        tally->live = live[tally->gauge->head.tag];
        tally->live_bytes = live_bytes[tally->gauge->head.tag];
        /*
         * The peak is at least the live count. The gauge's may be lower, if the last creates of two
         * threads raced and raised it only once.
         */
        struct total own = {.type = tally->type->name,
                            .api = tally->type->api,
                            .created = tally->created,
                            .retained = tally->retained,
                            .released = tally->released,
                            .live = tally->live,
                            .has_size = tally->type->flags & TYPE_IS_SIZED,
                            .live_bytes = tally->live_bytes,
                            .has_peak_bytes = tally->bytes,
                            .peak_bytes = tally->bytes ? tally->bytes->peak.bytes : 0,
                            .peak = tally->live > tally->gauge->peak ? tally->live
                                                                     : tally->gauge->peak};
        APPEND(own.timeline, recording_series(recording, tally));
        APPEND(recording->process->totals, own);
        struct total *total = report_total(recording->report, own.type);
        total->api = own.api;
        total->created += own.created;
        total->retained += own.retained;
        total->released += own.released;
        total->live += own.live;
        total->peak += own.peak;
        total->has_size |= own.has_size;
        total->has_peak_bytes |= own.has_peak_bytes;
        total->live_bytes += own.live_bytes;
        total->peak_bytes += own.peak_bytes;
        APPEND(total->timeline, own.timeline.items[0]);
    }
}

static void add_search_doubt(struct report *report, const char *why)
{
    report->has_unsure_search = true;
    report_note(report,
                pool_format("the search for who holds each handle may have taken a lost one "
                            "for held, or a held one for lost, since %s",
                            why));
}

static void add_notes(struct recording *recording)
{
    const struct ledger_file *file = recording->file;
    const char *unmodelled = NULL;
    size_t unmodelled_count = 0;
    FOR_EACH(ref, file->records[LEDGER_NOTE]) {
        const struct ledger_note *note = ledger_get(file, *ref, LEDGER_NOTE);
        const char *text = ledger_text(file, note->text);
        if (!text)
            continue;
        if (note->head.tag == NOTE_UNMODELLED && unmodelled_count++ < 3)
            unmodelled = text_joined(unmodelled, ", ", text);
        else if (note->head.tag == NOTE_UNKNOWN_ABI)
            report_problem(recording->report,
                           pool_format("%s is of a release whose signatures refaudit does not "
                                       "know, so its calls passed unchecked",
                                       text));
        else if (note->head.tag == NOTE_SCAN_UNFINISHED)
            report_note(
                recording->report,
                pool_format("the search for who holds each handle did not finish, since %s; what a "
                            "library keeps on purpose may show as a leak",
                            text));
        else if (note->head.tag == NOTE_SCAN_UNSURE)
            add_search_doubt(recording->report, text);
        else if (note->head.tag == NOTE_TOO_MANY_TYPES)
            report_problem(recording->report,
                           pool_format("the type '%s' was not checked, since a process may give "
                                       "refaudit_create only 16 types",
                                       text));
        else if (note->head.tag == NOTE_NAMESPACE)
            report_note(recording->report,
                        pool_format("%s was opened with dlmopen, so its calls are not seen", text));
        else if (note->head.tag == NOTE_NO_UNWINDER)
            report_note(recording->report,
                        "neither libunwind nor libgcc_s was found, so stacks have one frame");
        else if (note->head.tag == NOTE_NO_LIBUNWIND)
            report_note(recording->report,
                        "libunwind could not be opened, so it completed and checked no stack");
        else if (note->head.tag == NOTE_OUTPUT_UNSEEN)
            report_note(recording->report,
                        pool_format("%s returned before it had made its handle, and refaudit did "
                                    "not see that handle later, so it was not checked",
                                    text));
        else if (note->head.tag == NOTE_INTERPRETER)
            report_note(recording->report,
                        pool_format("the frames of %s cannot be read, so stacks are native", text));
    }
    if (unmodelled)
        report_note(
            recording->report,
            pool_format("handles made or freed through entry points unknown to refaudit are "
                        "not checked: %s%s",
                        unmodelled,
                        unmodelled_count > 3 ? pool_format(" and %zu more", unmodelled_count - 3)
                                             : ""));
}

static void add_problems(struct recording *recording)
{
    const struct ledger_header *header = recording->file->header;
    if (header->trouble)
        APPEND(recording->report->problems,
               pool_format("recording of process %d stopped after %s: %s%s%s", header->pid,
                           text_counted(recording->process->calls, "call", "calls"),
                           ledger_trouble_text(header->trouble), header->trouble_errno ? ": " : "",
                           header->trouble_errno ? strerror(header->trouble_errno) : ""));
    /* In a running process, records come and go while the file is read. */
    bool is_corrupt = recording->unreadable && !recording->file->is_locked;
    recording->report->has_unreadable_ledger |= is_corrupt;
    if (is_corrupt)
        APPEND(recording->report->problems,
               pool_format("%s: the ledger is corrupt: %s cannot be read", recording->file->path,
                           text_counted(recording->unreadable, "record", "records")));
}

static bool is_traced(const struct options *options, const char *type)
{
    for (size_t i = 0; i < options->trace_types.count; i++)
        if (text_equal(options->trace_types.items[i], type))
            return true;
    return !options->trace_types.count;
}

static void add_operations(struct recording *recording, const struct options *options)
{
    const struct ledger_file *file = recording->file;
    if (!file->header->traced)
        report_note(recording->report,
                    "a ledger recorded without --trace has no operations to list");
    FOR_EACH(ref, file->records[LEDGER_TRACE]) {
        const struct ledger_trace *trace = ledger_get(file, *ref, LEDGER_TRACE);
        const struct handle_type *type = recording_type(recording, trace->head.tag);
        const struct stack *stack = stack_resolve(recording, trace->stack);
        if (type && stack && (trace->role <= ROLE_RELEASE || trace->role == ROLE_REFUSED) &&
            is_traced(options, type->name))
            APPEND(recording->report->operations,
                   (struct operation){recording->process, stack, type->name, trace->address,
                                      trace->ns, trace->count, trace->thread, trace->role});
    }
}

static void note_unknown_go_ending(const struct recording *recording)
{
    const struct process *process = recording->process;
    if (process->is_go && process->end == END_ABNORMAL && !process->signal && !process->exit_status)
        report_note(recording->report,
                    "only its parent can tell that a Go program has ended normally, so what it "
                    "held is not called a leak; start it with "
                    "`refaudit run`, as in go test -exec 'refaudit run --'");
}

void diagnose(struct report *report, struct ledger_file *file, const struct options *options)
{
    struct recording recording;
    recording_open(&recording, report, file);
    recording.bypassed_api = bypassed_api_of(&recording);
    APPEND(report->processes, recording.process);
    report->calls += recording.process->calls;
    if (!options->is_mid_run)
        diagnose_misuse(&recording);
    diagnose_held(&recording, options);
    if (!options->is_mid_run) {
        diagnose_exhaustion(&recording);
        diagnose_sites(&recording);
        diagnose_budgets(&recording, options);
        moments_add_to_report(&recording, options);
    }
    diagnose_attempts(&recording);
    add_totals(&recording);
    if (!options->is_mid_run)
        diagnose_host_memory(report, recording.process);
    add_notes(&recording);
    note_unknown_go_ending(&recording);
    add_problems(&recording);
    diagnose_bypassed(&recording, options);
    if (options->values.text[OPTION_TRACE])
        add_operations(&recording, options);
    stacks_close(&recording);
}
