/*
 * Allocation that exits rather than fails, and growing lists. Most of the reporter's memory comes
 * from a pool, which lasts as long as one report does and is freed all at once.
 */
#pragma once

#include "base/errors.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/*
 * New memory is zeroed. What the pool_* functions return is freed by the next pool_release. What
 * the other three return is the caller's to free.
 */
void *allocate(size_t count, size_t size);
char *copy_text(const char *text);
char *format_text(const char *format, ...) PRINTF_LIKE(1, 2);
void *pool_allocate(size_t count, size_t size);
char *pool_text(const char *text);
char *pool_format(const char *format, ...) PRINTF_LIKE(1, 2);
void pool_release(void);

/* A separate pool, for data with another lifetime than the report's. It starts zeroed. */
struct pool {
    struct pool_block *blocks;
};

/*
 * From now on the pool_* functions, lists and maps use this pool. Returns the previous pool. A list
 * or a map must grow only while its own pool is in use.
 */
struct pool *pool_use(struct pool *pool);

/* A growing array in the pool. */
#define LIST(type)    \
    struct {          \
        type *items;  \
        size_t count; \
    }

void *list_grow(void *items, size_t count, size_t size);

#define APPEND(list, ...)                                                                     \
    ((list).items = list_grow((list).items, (list).count, sizeof(__typeof__(*(list).items))), \
     (list).items[(list).count++] = (__VA_ARGS__))

#define FOR_EACH(item, list)                                                                      \
    for (__typeof__(*(list).items) *item = (list).items; /* NOLINT(bugprone-macro-parentheses) */ \
         (item) && (item) < (list).items + (list).count; (item)++)

#define SORT(list, compare)                                                                       \
    ((list).count ? qsort((list).items, (list).count, sizeof(__typeof__(*(list).items)), compare) \
                  : (void)0)

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))
