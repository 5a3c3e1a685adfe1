/*
 * usage: random_blocks SEED
 * Makes and frees blocks of two types at four lines, and prints what each line held at the peak of
 * all bytes, and the peak of each type.
 */
#include "check.h"
#include "refaudit.h"

#include <string.h>

enum {
    SLOTS = 40,
    LINES = 4,
};

static const char *const types[] = {"even", "odd"};
static struct block {
    size_t bytes;
    int line;
} blocks[SLOTS];
static size_t live[LINES], at_peak[LINES], peak, type_peaks[2];

static void make(struct block *block)
{
    const char *type = types[block->line % 2];
    if (block->line == 0)
        refaudit_create(type, block, block->bytes, NULL); // <- 0
    if (block->line == 1)
        refaudit_create(type, block, block->bytes, NULL); // <- 1
    if (block->line == 2)
        refaudit_create(type, block, block->bytes, NULL); // <- 2
    if (block->line == 3)
        refaudit_create(type, block, block->bytes, NULL); // <- 3
    live[block->line] += block->bytes;
    size_t all = live[0] + live[1] + live[2] + live[3];
    size_t of_type = live[block->line % 2] + live[block->line % 2 + 2];
    if (all > peak) {
        peak = all;
        memcpy(at_peak, live, sizeof live);
    }
    if (of_type > type_peaks[block->line % 2])
        type_peaks[block->line % 2] = of_type;
    REQUIRE(refaudit_live_bytes(NULL) == (long)all);
}

static void drop(struct block *block)
{
    refaudit_retain(types[block->line % 2], block);
    refaudit_release(types[block->line % 2], block);
    refaudit_release(types[block->line % 2], block);
    live[block->line] -= block->bytes;
    block->bytes = 0;
}

int main(int count, char **arguments)
{
    unsigned seed = (unsigned)strtoul(arguments[1], NULL, 10);
    for (int step = 0; step < 2000; step++) {
        struct block *block = &blocks[rand_r(&seed) % SLOTS];
        if (block->bytes) {
            drop(block);
        } else {
            *block = (struct block){1 + (size_t)rand_r(&seed) % 1000, rand_r(&seed) % LINES};
            make(block);
        }
    }
    for (struct block *block = blocks; block < blocks + SLOTS; block++)
        if (block->bytes)
            drop(block);
    printf("%zu %zu %zu %zu %zu %zu\n", at_peak[0], at_peak[1], at_peak[2], at_peak[3],
           type_peaks[0], type_peaks[1]);
}
