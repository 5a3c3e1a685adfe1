#include "symbols/demangle.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* Debian keeps libiberty's headers in a folder of their own, and RHEL does not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

static char *demangle_start(const char *symbol, size_t length)
{
    char *plain = format_text("%.*s", (int)length, symbol);
    char *demangled = cplus_demangle(plain, DMGL_ANSI | DMGL_AUTO);
    if (!demangled)
        return plain;
    free(plain);
    return demangled;
}

char *demangle_legacy(const char *symbol)
{
    return symbol && *symbol ? demangle_start(symbol, 1 + strcspn(symbol + 1, ".@")) : NULL;
}

/*
 * Rust's older mangling writes :: as two dots, and ends a name with 17h, a hash and E. Returns the
 * length up to that end, or 0 for any other kind of name.
 */
static size_t length_of_rust_name(const char *symbol)
{
    enum {
        HASH_DIGITS = 16
    };
    for (const char *at = symbol; text_starts_with(symbol, "_ZN") && (at = strstr(at, "17h"));) {
        at += strlen("17h");
        if (strspn(at, "0123456789abcdef") == HASH_DIGITS && at[HASH_DIGITS] == 'E')
            return (size_t)(at - symbol) + HASH_DIGITS + 1;
    }
    return 0;
}

char *demangle(const char *symbol)
{
    if (!symbol || !*symbol)
        return NULL;
    /* gfortran writes __module_MOD_name, with all other letters in lower case. */
    const char *mark = text_starts_with(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    if (mark) {
        const char *module = symbol + 2, *name = mark + strlen("_MOD_");
        return format_text("%.*s::%.*s", (int)(mark - module), module, (int)strcspn(name, ".@"),
                           name);
    }
    size_t rust_length = length_of_rust_name(symbol);
    return rust_length ? demangle_start(symbol, rust_length) : demangle_legacy(symbol);
}
