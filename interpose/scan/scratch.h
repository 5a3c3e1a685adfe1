/*
 * Temporary memory and growing lists for one search. The memory is mapped by raw system calls,
 * which no sanitizer or preloaded library sees.
 */
#pragma once

#include "base/base.h"
#include "scan/span.h"

/* Returns zeroed memory that lasts until scratch_release, or NULL if there is none. */
void *scratch_take(size_t size);
void scratch_release(void);
bool scratch_ran_out(void);

/* Only for scratch_holds: the space between two mappings in which its last address lay. */
extern struct span scratch_last_gap;
bool scratch_look_up(uintptr_t address);

/*
 * Whether the address is in this temporary memory. A word there must not be taken for one of the
 * program's, since the search's tables name every handle. The program's pointers can lead there:
 * the kernel may put this memory next to the program's, or where a thread has just unmapped some.
 */
static inline bool scratch_holds(uintptr_t address)
{
    return UNLIKELY(!span_holds(scratch_last_gap, address)) && scratch_look_up(address);
}

#define GROWING(type)    \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

bool scratch_grow(void *items, size_t *capacity, size_t item_size);

/* Appends to a GROWING list. If there is no memory, the item is dropped. */
#define PUSH(list, ...)                                                                       \
    ((list).count < (list).capacity ||                                                        \
             scratch_grow(&(list).items, &(list).capacity, sizeof(__typeof__(*(list).items))) \
         ? (void)((list).items[(list).count++] = (__VA_ARGS__))                               \
         : (void)0)

static inline bool bit_is_set(const uint64_t *bits, size_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static inline void bit_set(uint64_t *bits, size_t index)
{
    bits[index / 64] |= UINT64_C(1) << index % 64;
}

/* This read may fault. The search catches that: see search_try. */
static inline uintptr_t word_at(uintptr_t address)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the search survives its faults */
    return *(const volatile uintptr_t *)address;
}
