/* Finds which loaded object holds an address, in a time that does not grow with their number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A range must never be freed, nor its bounds changed, since a lookup may still be reading it. */
struct indexed_range {
    uintptr_t start;
    uintptr_t size;
    struct indexed_range *next;
    bool is_indexed;
};

/* One thread at a time may call these two. */
void address_index_add(struct indexed_range *range);
void address_index_remove(struct indexed_range *range);

/* Takes no lock. Returns NULL if no range holds the address. */
struct indexed_range *address_index_find(uintptr_t address);
