#include "base/errors.h"

#include "base/escape.h"

#include <stdlib.h>

char *format_arguments(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        fputs("refaudit: out of memory\n", stderr);
        exit(STATUS_OWN_FAILURE);
    }
    return text;
}

static PRINTF_LIKE(1, 0) void print_line(const char *format, va_list arguments)
{
    char *message = format_arguments(format, arguments);
    fputs("refaudit: ", stderr);
    text_print(stderr, message);
    fputc('\n', stderr);
    free(message);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    exit(STATUS_OWN_FAILURE);
}
