/* The phrases that formats share. All are pooled, and none is escaped yet. */
#pragma once

#include "model.h"

/* "17,335 cl_event from clEnqueueSVMUnmap, never released" */
const char *wording_headline(const struct finding *finding);
const char *wording_help(const struct finding *finding);

/* These are NULL when there is nothing to say. */
const char *wording_pins(const struct finding *finding);
const char *wording_completion(const struct finding *finding);
const char *wording_processes(const struct finding *finding);

/* "1 leak in 1 process; 52,011 calls checked" */
const char *wording_summary(const struct report *report);

const char *wording_process(const struct process *process);

/* "src/queue.c:88" or "app+0x1267"; the same with " in unmap"; and "unmap (src/queue.c:88)". */
const char *wording_location(const struct frame *frame);
const char *wording_place(const struct frame *frame);
const char *wording_frame(const struct frame *frame);

/* The place of a stack's site, worded once however many operations of a trace share it. */
const char *wording_cached_site(struct map_entry **cache, const struct stack *stack);
