/*
 * Reads the program's memory through pointers that may be stale, since other threads still run.
 * Only the search's regions and the modules' data are read, so no device's memory is touched.
 */
#pragma once

#include "scan/regions.h"

/* Call this in the program's own thread, not in the helper, since it lists the modules. */
void peek_prepare(void);

bool peek_is_in_module(uintptr_t address);

static inline bool peek_can_read(uintptr_t address)
{
    return region_at(address) || peek_is_in_module(address);
}

/* The word at the address, or 0 if it may not be read. */
static inline uintptr_t peek(uintptr_t address)
{
    return address % sizeof address == 0 && peek_can_read(address) ? word_at(address) : 0;
}

static inline uint8_t peek_byte(uintptr_t address)
{
    return (uint8_t)(peek(address & ~(uintptr_t)7) >> address % 8 * 8);
}

static inline int32_t peek_int(uintptr_t address)
{
    return (int32_t)(peek(address & ~(uintptr_t)7) >> (address & 4) * 8);
}

/* The Python walk has its own marks. An address outside the regions counts as marked. */
bool peek_is_marked(uintptr_t address);

/* Returns false if the address was marked already, or there is no memory for the mark. */
bool peek_mark(uintptr_t address);
