/*
 * Declares each option once, for the command line, --help and REFAUDIT_OPTIONS. The parser of that
 * variable is here too, since the recorder and the reporter both read it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OPTIONS_VARIABLE "REFAUDIT_OPTIONS"
/*
 * `refaudit run` sets this to "ID:OPTIONS". These options override those above, and tell the
 * recorder to leave the report to that command.
 */
#define RUN_VARIABLE "REFAUDIT_RUN"
#define MAX_STACK_DEPTH 512
/* The value of `follow` that numbers every new handle. Any other is a list of those numbers. */
#define FOLLOW_NUMBER_ALL "*"
/* How long one process may spend in all on searches for the handles that it follows. */
#define FOLLOW_SECONDS 60

/* The commands that accept an option. */
enum {
    FOR_RUN = 1 << 0,
    FOR_REPORT = 1 << 1,
    FOR_TOP = 1 << 2,
    FOR_DIFF = 1 << 3,
    FOR_RECORDER = 1 << 4,
    FOR_INJECT = 1 << 5,
    FOR_LAUNCH = FOR_RUN | FOR_INJECT,
    FOR_GATE = FOR_LAUNCH | FOR_REPORT,
    FOR_ALL = FOR_GATE | FOR_TOP | FOR_DIFF,
};

/* The heading under which --help lists an option. */
enum option_task {
    TASK_OUTPUT,
    TASK_GATE,
    TASK_ACCEPT,
    TASK_CAUSE,
    TASK_FAILURES,
    TASK_WATCH,
    TASK_LATER,
    TASK_RECORDER,
    TASK_COUNT,
};

struct option_info {
    const char *name;
    const char *value;    /* its name in the help; NULL for a switch */
    uint32_t least, most; /* both 0 for a text */
    uint32_t preset;
    unsigned commands;
    enum option_task task;
    const char *help;
};

#define TAKES_NOTHING NULL, 0, 0, 0
#define TAKES_TEXT(value) value, 0, 0, 0
#define TAKES_NUMBER(value, least, most, preset) value, least, most, preset

/*
 * Each row has the option's id, name, value, commands, task and help. The rows of one task stand
 * together, and the man page has the same order.
 */
/* clang-format off */
#define OPTION_TABLE(X) \
    X(FORMAT, "format", TAKES_TEXT("F"), FOR_ALL, TASK_OUTPUT, \
      "one of the formats below (default: text)") \
    X(OUTPUT, "output", TAKES_TEXT("FILE"), FOR_ALL, TASK_OUTPUT, \
      "write the report to FILE, not to the terminal; repeat with --format to get several") \
    X(VERBOSE, "verbose", TAKES_NOTHING, FOR_ALL, TASK_OUTPUT, \
      "show whole stacks, notes and each handle's history") \
    X(MIN_COUNT, "min-count", TAKES_NUMBER("N", 0, UINT32_MAX, 0), FOR_ALL, TASK_OUTPUT, \
      "hide findings whose count is below N") \
    X(SOURCE_ROOT, "source-root", TAKES_TEXT("DIR"), FOR_GATE, TASK_OUTPUT, \
      "make the paths in SARIF and GitHub reports relative to DIR") \
    X(LABEL, "label", TAKES_TEXT("TEXT"), FOR_LAUNCH | FOR_RECORDER, TASK_OUTPUT, \
      "give these processes a name, such as the test's") \
    X(FAIL_ON, "fail-on", TAKES_TEXT("LIST"), FOR_GATE, TASK_GATE, \
      "the kinds or severities that fail the run, or none (default: error)") \
    X(EXIT_CODE, "exit-code", TAKES_NUMBER("N", 0, 255, 23), FOR_GATE | FOR_RECORDER, TASK_GATE, \
      "the exit status when a finding fails the run") \
    X(MAX_LIVE, "max-live", TAKES_TEXT("TYPE=N"), FOR_RUN | FOR_REPORT | FOR_RECORDER, TASK_GATE, \
      "fail if a process holds more than N handles of TYPE at once; N may be a size, as in cl_mem=500MiB, or bytes=2GiB for all memory") \
    X(REQUIRE_CALLS, "require-calls", TAKES_NOTHING, FOR_GATE, TASK_GATE, \
      "fail if no GPU call was seen") \
    X(ALLOW_UNCHECKED, "allow-unchecked", TAKES_TEXT("PATTERN"), FOR_GATE, TASK_GATE, \
      "do not fail for a child or library that refaudit cannot see, if it matches; repeatable") \
    X(BASELINE, "baseline", TAKES_TEXT("FILE"), FOR_GATE | FOR_TOP, TASK_ACCEPT, \
      "accept the findings in FILE, which --format baseline or json wrote, unless they have grown") \
    X(SUPPRESSIONS, "suppressions", TAKES_TEXT("FILE"), FOR_ALL, TASK_ACCEPT, \
      "accept the findings that the rules in FILE match; repeatable") \
    X(GEN_SUPPRESSIONS, "gen-suppressions", TAKES_NOTHING, FOR_GATE, TASK_ACCEPT, \
      "print rules that would suppress the findings") \
    X(NO_STOCK_SUPPRESSIONS, "no-stock-suppressions", TAKES_NOTHING, FOR_ALL | FOR_RECORDER, TASK_ACCEPT, \
      "turn the built-in rules off") \
    X(EXPLAIN, "explain", TAKES_NOTHING, FOR_RUN, TASK_CAUSE, \
      "if a leak's line is in doubt, run the command again and follow its references") \
    X(HOLDERS, "holders", TAKES_NOTHING, FOR_REPORT, TASK_CAUSE, \
      "ask a running process now which variables hold its handles") \
    X(SINCE, "since", TAKES_TEXT("DURATION"), FOR_RUN | FOR_REPORT | FOR_TOP, TASK_CAUSE, \
      "rank what is live by its growth in this time, such as 30s or 2h") \
    X(QUARANTINE, "quarantine", TAKES_NUMBER("N", 0, 1000000, 0), FOR_LAUNCH | FOR_RECORDER, TASK_CAUSE, \
      "hold the last N final releases back from the driver, to catch a handle that is used after its release") \
    X(OWN, "own", TAKES_TEXT("PATTERN"), FOR_ALL, TASK_CAUSE, \
      "treat modules whose path matches as your own code, so what they keep is a leak; repeatable") \
    X(TRACE, "trace", TAKES_TEXT("FILE"), FOR_RUN | FOR_REPORT | FOR_RECORDER, TASK_CAUSE, \
      "also write every operation to FILE, in order; a name that ends in .json gets Perfetto's format") \
    X(TRACE_TYPE, "trace-type", TAKES_TEXT("LIST"), FOR_RUN | FOR_REPORT, TASK_CAUSE, \
      "limit the trace to these handle types") \
    X(FAIL_AT, "fail-at", TAKES_TEXT("SPEC"), FOR_RUN | FOR_RECORDER, TASK_FAILURES, \
      "make one call fail: give CALL@FILE:LINE, or what inject printed") \
    X(ONLY, "only", TAKES_TEXT("PATTERN"), FOR_INJECT, TASK_FAILURES, \
      "fail only calls whose name or stack matches; repeatable") \
    X(ONLY_OWN, "only-own", TAKES_NOTHING, FOR_INJECT, TASK_FAILURES, \
      "fail only calls that your own code makes") \
    X(FIRST, "first", TAKES_NUMBER("N", 1, 1000000, 0), FOR_INJECT, TASK_FAILURES, \
      "fail each of the first N calls from a stack, not only the second") \
    X(JOBS, "jobs", TAKES_NUMBER("N", 1, 1024, 1), FOR_INJECT, TASK_FAILURES, \
      "allow N runs of the command at the same time") \
    X(TIMEOUT, "timeout", TAKES_NUMBER("SECONDS", 1, 1000000, 0), FOR_INJECT, TASK_FAILURES, \
      "count a run that takes longer as a hang (default: 10 normal runs, plus 5 s)") \
    X(INTERVAL, "interval", TAKES_NUMBER("MS", 10, 3600000, 1000), FOR_TOP, TASK_WATCH, \
      "the time between readings") \
    X(SNAPSHOTS, "snapshots", TAKES_NUMBER("N", 1, UINT32_MAX, 0), FOR_TOP, TASK_WATCH, \
      "print N readings, and stop") \
    X(LEDGER_DIR, "ledger-dir", TAKES_TEXT("DIR"), FOR_LAUNCH | FOR_RECORDER, TASK_LATER, \
      "keep the ledgers, in which each process records its handles, in DIR") \
    X(SYSROOT, "sysroot", TAKES_TEXT("DIR"), FOR_ALL, TASK_LATER, \
      "look for the program's files under DIR") \
    X(DEBUG_DIR, "debug-dir", TAKES_TEXT("DIR"), FOR_ALL, TASK_LATER, \
      "look for binaries and debug files in DIR; repeatable") \
    X(DEPTH, "depth", TAKES_NUMBER("N", 1, MAX_STACK_DEPTH, 64), FOR_LAUNCH | FOR_RECORDER, TASK_RECORDER, \
      "keep N frames of each stack") \
    X(MAX_LEDGER, "max-ledger", TAKES_NUMBER("MIB", 1, 16384, 4096), FOR_LAUNCH | FOR_RECORDER, TASK_RECORDER, \
      "stop recording when a ledger reaches this size") \
    X(SCAN_SECONDS, "scan-seconds", TAKES_NUMBER("N", 0, 3600, 10), FOR_LAUNCH | FOR_RECORDER, TASK_RECORDER, \
      "the time limit of each search for who holds the handles; 0 turns the search off") \
    X(UNWINDER, "unwinder", TAKES_TEXT("NAME"), FOR_LAUNCH | FOR_RECORDER, TASK_RECORDER, \
      "auto (the default), or libunwind to unwind every stack with that library") \
    X(VERIFY_STACKS, "verify-stacks", TAKES_NOTHING, FOR_LAUNCH | FOR_RECORDER, TASK_RECORDER, \
      "compare each remembered stack with a fresh unwind, and each new one with libunwind's") \
    X(FOLLOW, "follow", TAKES_TEXT("LIST"), FOR_RECORDER, TASK_RECORDER, \
      "the handles to follow; only --explain sets this")
/* clang-format on */

enum option_id {
#define AS_ID(id, ...) OPTION_##id,
    OPTION_TABLE(AS_ID)
#undef AS_ID
    OPTION_COUNT
};

static inline bool option_name_is(const char *known, const char *typed)
{
    for (; *known; known++, typed++) {
        int letter = *typed >= 'A' && *typed <= 'Z' ? *typed - 'A' + 'a' : *typed;
        if (*known != (letter == '_' ? '-' : letter))
            return false;
    }
    return !*typed;
}

static inline const struct option_info *option_info(enum option_id id)
{
#define AS_INFO(id, ...) {__VA_ARGS__},
    static const struct option_info table[] = {OPTION_TABLE(AS_INFO)};
#undef AS_INFO
    return &table[id];
}

/* Returns OPTION_COUNT for an unknown name. */
static inline enum option_id option_find(const char *name)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && !option_name_is(option_info(id)->name, name))
        id++;
    return id;
}

static inline bool option_is_separator(char c)
{
    return c == ':' || c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

/*
 * Cuts the next name[=value] out of *text, in place. Quotes protect separators within a value.
 * Returns the name, or NULL at the end; *value is NULL where there is none.
 */
static inline char *option_next(char **text, char **value)
{
    char *read = *text;
    while (option_is_separator(*read) || *read == '-')
        read++;
    if (!*read)
        return NULL;
    char *name = read, *write = read, quote = 0;
    *value = NULL;
    for (; *read && (quote || !option_is_separator(*read)); read++) {
        if (quote ? *read == quote : *read == '"' || *read == '\'') {
            quote = (char)(quote ? 0 : *read);
        } else if (*read == '=' && !*value) {
            *write++ = '\0';
            *value = write;
        } else {
            *write++ = *read;
        }
    }
    *text = *read ? read + 1 : read;
    *write = '\0';
    return name;
}

static inline bool option_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    uint64_t parsed = 0;
    if (!text || !*text)
        return false;
    for (; *text; text++) {
        if (*text < '0' || *text > '9' || parsed > UINT64_MAX / 10 - 1)
            return false;
        parsed = parsed * 10 + (uint64_t)(*text - '0');
    }
    if (parsed < least || parsed > most)
        return false;
    *number = parsed;
    return true;
}

/* A switch is on when named alone. Returns false for a value that is neither on nor off. */
static inline bool option_switch(const char *text, bool *on)
{
    *on = !text || option_name_is("1", text) || option_name_is("true", text) ||
          option_name_is("yes", text);
    return *on || option_name_is("0", text) || option_name_is("false", text) ||
           option_name_is("no", text);
}

struct option_values {
    const char *text[OPTION_COUNT]; /* the last as typed, "1" for a switch that is on, or NULL */
    uint64_t number[OPTION_COUNT];
};

static inline void option_set_defaults(struct option_values *values)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        values->number[id] = option_info(id)->preset;
}

/* Returns false, and changes nothing, for a value of the wrong type or out of range. */
static inline bool option_set(struct option_values *values, enum option_id id, const char *text)
{
    const struct option_info *info = option_info(id);
    bool is_on = true;
    if (!info->value ? !option_switch(text, &is_on)
        : info->most ? !option_number(text, info->least, info->most, &values->number[id])
                     : !text || !*text)
        return false;
    values->text[id] = info->value ? text : is_on ? "1" : NULL;
    return true;
}
