/* The recorder's options and environment, captured before the program can change them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct settings {
    const char *options;   /* as text, for the reporter; may be NULL */
    const char *run_id;    /* NULL unless `refaudit run` will report */
    const char *start_dir; /* NULL under `refaudit run`, which passes absolute paths */
    const char *ledger_dir;
    const char *label;
    const char *fail_at;
    const char *follow;
    bool logs_operations; /* for --trace, or to follow handles */
    bool changes_calls;   /* calls may be held in quarantine, or made to fail */
    bool sets_exit_code;
    bool has_budget;
    bool trace;
    bool verify_stacks;
    bool always_libunwind;
    int32_t rank;
    uint64_t depth;
    uint64_t quarantine;
    uint64_t max_ledger_mib;
    uint64_t scan_seconds;
};

extern struct settings settings;

void settings_capture(void);
