/*
 * The data that `top` shows, and its refreshing. `top` only reads the ledgers, so the program never
 * has to wait for it.
 */
#pragma once

#include "model/options.h"

struct row {
    const struct finding *finding;
    uint64_t key;
    double rate;
    uint64_t growth;
};

/* The pool is emptied at each refresh, so what must last is on the heap. */
struct view {
    struct options options; /* without the outputs, which top writes itself */
    char *source; /* a ledger, a folder, or the id of a process whose descendants have ledgers */
    /* If `source` is a ledger, it is kept open here, so it can be read even if deleted. Or -1. */
    int descriptor;
    bool follows_children;
    int order;
    uint64_t selected;
    struct reading *readings;
    size_t reading_count;
    struct host_timeline *timelines;
    size_t timeline_count;
    uint64_t read_at_ns;
    struct report report;
    LIST(struct row) rows;
};

/* Takes the first reading. Exits if there is nothing to read. */
void view_open(struct view *view, const struct options *options, const char *operand);

/* Returns false once there is nothing left to read. */
bool view_refresh(struct view *view);

void view_sort(struct view *view);
bool view_is_running(const struct view *view);

/* Seconds since the last refresh. */
double view_age(const struct view *view);

void view_close(struct view *view);
