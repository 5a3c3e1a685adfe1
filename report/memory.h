/* Allocation that cannot fail, and a pool that lasts as long as one report does. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

enum {
    STATUS_OWN_FAILURE = 125
};

/* Both print one line on stderr; fail then exits with STATUS_OWN_FAILURE. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);

/* Zeroed. pool_* memory goes at the next pool_release; the other kind is the caller's to free. */
void *allocate(size_t count, size_t size);
char *copy_text(const char *text);
char *format_arguments(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
char *format_text(const char *format, ...) PRINTF_LIKE(1, 2);
void *pool_allocate(size_t count, size_t size);
char *pool_text(const char *text);
char *pool_format(const char *format, ...) PRINTF_LIKE(1, 2);
void pool_release(void);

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

/* Maps 64-bit keys to pointers, in the pool. Returns the value's place, which starts as NULL. */
struct map_entry;
void **map_slot(struct map_entry **map, uint64_t first_key, uint64_t second_key);

/* The value for a key, which starts as size zeroed bytes. */
void *map_value(struct map_entry **map, uint64_t first_key, uint64_t second_key, size_t size);

/* For a map that serves as a set. Returns whether the key is new. */
bool map_add(struct map_entry **map, uint64_t first_key, uint64_t second_key);

uint64_t hash_number(uint64_t hash, uint64_t number);
uint64_t hash_text(uint64_t hash, const char *text);
