/* Prints refaudit's own error messages, as opposed to findings about the program. */
#pragma once

#include <stdarg.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

enum {
    STATUS_OWN_FAILURE = 125
};

/* Both print one line on stderr; fail then exits with STATUS_OWN_FAILURE. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);

/* Formats as vasprintf does. The caller frees the result. Exits when there is no memory. */
char *format_arguments(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
