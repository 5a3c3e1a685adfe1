/* Compares the peaks of memory in two reports, in all and line by line. */
#pragma once

#include "model/model.h"

/* The bytes that one line held at a peak. */
struct known_holding {
    const char *type;
    const char *call;
    struct frame site;
    uint64_t bytes;
};

/* The peak of one type, or of all memory, in the process that held most. */
struct known_peak {
    const char *type; /* NULL for all memory */
    uint64_t bytes;
    LIST(struct known_holding) largest;
};

struct known_peaks {
    bool is_recorded; /* earlier releases kept no peaks, and --format baseline leaves them out */
    LIST(struct known_peak) all;
    struct map_entry *places;
};

/* A report lists only the lines that held most. For any other line, bytes is an upper bound. */
struct held_bytes {
    uint64_t bytes;
    bool is_bound;
};

struct holding_change {
    const struct known_holding *holding;
    struct held_bytes before;
    struct held_bytes after;
};

struct peak_change {
    const char *type;
    uint64_t before;
    uint64_t after;
    LIST(struct holding_change) lines; /* the largest growth first */
};

typedef LIST(struct peak_change) peak_changes;

static inline uint64_t peaks_distance(uint64_t before, uint64_t after)
{
    return after > before ? after - before : before - after;
}

/* Returns the type's peak, raised to at least these bytes. It is valid until the next call. */
struct known_peak *peaks_raise(struct known_peaks *peaks, const char *type, uint64_t bytes);

struct known_peaks peaks_of_report(const struct report *report);

/* All memory comes first. Differences of fewer than `least` bytes are left out. */
peak_changes peaks_compare(struct known_peaks old, struct known_peaks current, uint64_t least);
