/*
 * What a program's other handles say about a leaked one. Calls that balanced each other on a
 * handle that ended well do so here too, and one fault that explains many leaks is likelier than
 * two.
 */
#pragma once

#include "diagnose/reasons.h"

/* Sets is_stray, is_accounted_for and leaks_elsewhere on the acquires. */
void other_handles_judge(struct parties *parties);

/* Notes that the life's handles are blamed on this acquire, judging by that life alone. */
void other_handles_note_culprit(struct lives *lives, const struct life *life,
                                const struct stack *acquire);

/* Whether the acquire is blamed for at least as many handles with other lives as have this one. */
bool other_handles_blame(struct lives *lives, const struct life *life, const struct stack *acquire);
