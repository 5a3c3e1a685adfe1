#include "diagnose/inject/trial.h"

const struct process *trial_same_process(struct trial trial, const struct process *process,
                                         const struct report *normal)
{
    uint64_t identity = process_identity(process);
    size_t rank = 0;
    for (size_t i = 0; trial.report->processes.items[i] != process; i++)
        rank += process_identity(trial.report->processes.items[i]) == identity;
    const struct process *same = NULL;
    FOR_EACH(usual, normal->processes) {
        if (process_identity(*usual) != identity)
            continue;
        same = *usual;
        if (!rank--)
            break;
    }
    return same;
}

bool trial_has_unknown_end(struct trial trial, const struct process *process)
{
    return process->end != END_EXIT && !process->signal && process->pid != trial.outcome.pid;
}

/* The record is empty for a process in which nothing failed. */
static struct ledger_attempt failure_in(struct trial trial, const struct process *process)
{
    FOR_EACH(attempt, trial.report->attempts)
        if (attempt->process == process && (attempt->record.head.tag & ATTEMPT_FAILED))
            return attempt->record;
    return (struct ledger_attempt){0};
}

bool trial_has_given_up(struct trial trial, const struct process *process)
{
    uint8_t flags = failure_in(trial, process).head.tag;
    if (process->end == END_EXIT)
        return process->exit_status ||
               ((flags & ATTEMPT_CALLED_EXIT) && !(flags & ATTEMPT_WENT_ON));
    return process->signal || !(flags & ATTEMPT_WENT_ON) ||
           (process->pid == trial.outcome.pid && trial.outcome.status);
}

bool trial_excuses(struct trial trial, const struct share *share)
{
    ledger_ref oldest_ended = failure_in(trial, share->process).oldest_ended;
    return trial_has_given_up(trial, share->process) &&
           (!oldest_ended || oldest_ended > share->first_made);
}
