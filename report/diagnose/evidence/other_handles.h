/*
 * What a program's other handles say about a leaked one. Calls that balanced each other on a
 * handle that ended well do so here too, and one fault that explains many leaks is likelier than
 * two.
 */
#pragma once

#include "diagnose/reasons.h"

/* Sets is_stray, is_accounted_for and leaks_elsewhere on the acquires. */
void other_handles_judge(struct candidates *candidates);

/* Notes that the pattern's handles are blamed on this acquire, judging by that pattern alone. */
void other_handles_note_culprit(struct call_patterns *patterns, const struct call_pattern *pattern,
                                const struct stack *acquire);

/* Whether the acquire is blamed for at least as many handles with other patterns as have this one.
 */
bool other_handles_blame(struct call_patterns *patterns, const struct call_pattern *pattern,
                         const struct stack *acquire);
