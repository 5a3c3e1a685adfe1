/*
 * The value of --fail-at, which the recorder and the reporter both read:
 *
 *   CALL@PLACE[/N]   fails the N-th such call. The reporter tells which stacks the place means: it
 *                    is FILE:LINE, or a fingerprint and the rank among the stacks that have it.
 *   CALL#ID,...[/N]  the same for stacks with these identities, which hold for one build.
 *   *                fails nothing, but lists every stack that could fail.
 */
#pragma once

#include "common/option_table.h"

#include <string.h>

#define FAIL_AT_LIST "*"
/*
 * The recorder passes this to the reporter in place of a checkpoint, to ask whether the latest
 * ledger_attempt is at the place that --fail-at names.
 */
#define FAIL_AT_QUESTION "fail-at"

struct fail_at {
    char call[96];
    bool is_by_identity;
    const char *place;
    size_t place_length;
    uint64_t occurrence;
};

static inline bool fail_at_parse(struct fail_at *spec, const char *text)
{
    size_t length = strcspn(text, "@#");
    if (!length || !text[length] || length >= sizeof spec->call)
        return false;
    *spec = (struct fail_at){
        .is_by_identity = text[length] == '#', .place = text + length + 1, .occurrence = 1};
    memcpy(spec->call, text, length);
    const char *slash = strrchr(spec->place, '/');
    bool is_counted = slash && option_number(slash + 1, 1, UINT32_MAX, &spec->occurrence);
    spec->place_length = is_counted ? (size_t)(slash - spec->place) : strlen(spec->place);
    return spec->place_length;
}
