/*
 * Gathers evidence about a leaked handle from the program's other handles. Calls that balanced each
 * other on a handle that ended well do so on the leaked one too. And one fault that explains many
 * leaks is likelier than two faults.
 */
#pragma once

#include "diagnose/reasons.h"

/* Sets is_stray, is_accounted_for and leaks_elsewhere on the acquires. */
void other_handles_judge(struct candidates *candidates);

/* Notes that the pattern's handles are blamed on this acquire, judging by that pattern alone. */
void other_handles_note_culprit(struct call_patterns *patterns, const struct call_pattern *pattern,
                                const struct stack *acquire);

/* Whether other patterns blame this acquire for at least as many handles as this pattern has. */
bool other_handles_blame(struct call_patterns *patterns, const struct call_pattern *pattern,
                         const struct stack *acquire);
