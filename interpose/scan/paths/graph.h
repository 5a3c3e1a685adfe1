/*
 * Chooses the blocks that lead to the sampled handles, and the pointers among them. The reporter
 * finds the paths in that, since only it knows the types.
 */
#pragma once

#include "scan/search.h"

struct sample {
    struct sought *sought;
    ledger_ref gauge;
    uint32_t weight; /* how many handles it stands for */
};

/* Addresses in modules are still as the process has them. */
extern struct graph {
    GROWING(struct sample) samples;
    GROWING(struct ledger_node) nodes;
    GROWING(struct ledger_link) links;
    bool is_cut;
} graph;

void graph_begin(void);
void graph_add_sample(struct sought *sought, ledger_ref gauge, uint32_t weight);

/* In the helper, after the search. */
void graph_choose(void);
