/* Allocation that cannot fail, and a pool that lasts as long as one report does. */
#pragma once

#include "base/errors.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Zeroed. pool_* memory goes at the next pool_release; the other kind is the caller's to free. */
void *allocate(size_t count, size_t size);
char *copy_text(const char *text);
char *format_text(const char *format, ...) PRINTF_LIKE(1, 2);
void *pool_allocate(size_t count, size_t size);
char *pool_text(const char *text);
char *pool_format(const char *format, ...) PRINTF_LIKE(1, 2);
void pool_release(void);

/* For what is needed only for a while. It starts zeroed. */
struct pool {
    struct pool_block *blocks;
};

/*
 * From now on the pool_* functions, lists and maps use this pool. Returns the one they used before.
 * A list or a map must grow only while its own pool is in use.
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
