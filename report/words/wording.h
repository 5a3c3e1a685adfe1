/* The phrases that all formats share. Each is in the pool, and is not yet escaped. */
#pragma once

#include "model/places.h"

/* "17,335 cl_event from clEnqueueSVMUnmap, never released" */
const char *wording_fact(const struct finding *finding);

/* As wording_fact, but under `inject` it starts with the failure that causes the finding. */
const char *wording_headline(const struct finding *finding);

/* "clCreateBuffer at pool.c:41" */
const char *wording_failure(const struct failure *failure);

/*
 * The stack to look at first. For a leak on an error path, that is the call that failed. For an
 * exhaustion, it is the line that holds the memory.
 */
const struct stack *wording_lead(const struct finding *finding);
const struct failure *wording_worst_failure(const struct finding *finding);

/* The help and the holder in one text, for formats that have no separate place for the holder. */
const char *wording_advice(const struct finding *finding);

/* The amount that the baseline has, in the first measure that has grown since. */
const char *wording_as_it_was(const struct finding *finding);

/* The part of the headline that says how many: "3 cl_mem (192 bytes)", " (2 calls)", or nothing. */
const char *wording_amount(const struct finding *finding);

/* "1.2 GiB in 300 cl_mem". wording_holding_at adds the line, and whether it was growing. */
const char *wording_holding(const struct holding *holding);
const char *wording_holding_at(const struct holding *holding);

/* These are NULL when there is nothing to say. */
const char *wording_pins(const struct finding *finding);
const char *wording_holder(const struct finding *finding); /* also NULL if it has paths */
const char *wording_completion(const struct finding *finding);
const char *wording_ending(const struct process *process);
const char *wording_processes(const struct finding *finding);

/* "1 leak in 1 process; 52,011 calls checked" */
const char *wording_summary(const struct report *report);

const char *wording_process(const struct process *process);
/* As wording_process, but adds the command's arguments until the text is this wide. */
const char *wording_process_within(const struct process *process, size_t width);
