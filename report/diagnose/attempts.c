#include "diagnose/attempts.h"

#include "base/text.h"
#include "common/fail_at.h"
#include "symbols/stacks.h"

#include <inttypes.h>

/*
 * Names a stack by its fingerprint and a number. A fingerprint has no lines, so several calls in
 * one function share it, and they are numbered in the order in which they first ran.
 */
static const char *place_of(const struct stack *stack, struct map_entry **known)
{
    const char *fingerprint = fingerprint_of(KIND_CRASH, "", stack);
    uint64_t *rank = map_value(known, stack->key, 0, sizeof *rank);
    if (!*rank)
        *rank = ++*(uint64_t *)map_value(known, hash_text(0, fingerprint), 1, sizeof *rank);
    return pool_format("%.8s.%" PRIu64, fingerprint, *rank);
}

void diagnose_attempts(struct recording *recording)
{
    const struct ledger_file *file = recording->file;
    struct map_entry *known = NULL;
    FOR_EACH(ref, file->records[LEDGER_ATTEMPT]) {
        const struct ledger_attempt *record = ledger_get(file, *ref, LEDGER_ATTEMPT);
        const struct stack *stack = stack_resolve(recording, record->stack);
        if (!stack)
            continue;
        const struct ledger_stack *raw = ledger_get(file, record->stack, LEDGER_STACK);
        const struct ledger_function *function = ledger_get(file, raw->function, LEDGER_FUNCTION);
        APPEND(recording->report->attempts,
               (struct attempt){recording->process, stack,
                                pool_text(ledger_text(file, function->name)),
                                place_of(stack, &known), *record});
    }
}

bool attempts_is_meant(const struct attempt *attempt, const char *fail_at)
{
    struct fail_at spec;
    if (!fail_at || !fail_at_parse(&spec, fail_at))
        return false;
    const char *place = pool_format("%.*s", (int)spec.place_length, spec.place);
    bool is_meant = text_equal(place, attempt->place);
    for (size_t i = 0; i < attempt->stack->depth; i++) {
        const struct frame *frame = attempt->stack->frames[i];
        is_meant |= frame->file && text_ends_with(pool_format("/%s:%u", frame->file, frame->line),
                                                  pool_format("/%s", place));
    }
    return is_meant;
}

const struct attempt *attempts_failed(const struct report *report)
{
    FOR_EACH(attempt, report->attempts)
        if (attempt->record.head.tag & ATTEMPT_FAILED)
            return attempt;
    return NULL;
}
