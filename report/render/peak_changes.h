/* The part of `refaudit diff` that is about the peaks of memory. */
#pragma once

#include "base/json_writer.h"
#include "gate/peaks.h"

void peak_changes_as_text(FILE *out, peak_changes changes);
void peak_changes_as_json(struct json *json, peak_changes changes);

/* "; the peak of all memory grew by 4.0 MiB", or nothing. */
const char *peak_changes_summary(peak_changes changes);
