/*
 * Chooses the blocks that lead to the sampled handles, and the pointers among them. The reporter
 * finds the paths in this graph, since only the reporter knows the types.
 */
#pragma once

#include "scan/search.h"

struct sample {
    struct sought *sought;
    ledger_ref gauge;
    uint32_t weight; /* how many handles it stands for */
};

/* Addresses here are the process's own. graph_record turns those in modules into offsets. */
extern struct graph {
    GROWING(struct sample) samples;
    GROWING(struct ledger_node) nodes;
    GROWING(struct ledger_link) links;
    bool is_cut;
} graph;

void graph_begin(void);
void graph_add_sample(struct sought *sought, ledger_ref gauge, uint32_t weight);

/* Call this in the helper process, after the search. */
void graph_choose(void);
