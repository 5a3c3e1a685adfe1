/* The scan's own memory. It is mapped by system calls alone, which no sanitizer or preload sees. */
#pragma once

#include "base/base.h"

/* Zeroed; NULL when there is none. All of it lasts until scratch_release. */
void *scratch_take(size_t size);
void scratch_release(void);
bool scratch_ran_out(void);

#define GROWING(type)    \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

bool scratch_grow(void *items, size_t *capacity, size_t item_size);

/* Drops the item when there is no memory. */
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

/* The search survives a fault here. */
static inline uintptr_t word_at(uintptr_t address)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the search survives its faults */
    return *(const volatile uintptr_t *)address;
}
