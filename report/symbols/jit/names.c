#include "symbols/jit/names.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* Removes ":12" from the end, and returns 12. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/*
 * Finds the space between a function's name and its script. The name may have spaces too, as "get
 * size" has, and so may the path.
 */
static char *find_space_before_script(char *text)
{
    static const char *const starts[] = {" file://", " node:", " /"};
    char *first = NULL;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        char *found = strstr(text, starts[i]);
        if (found && (!first || found < first))
            first = found;
    }
    return first ? first : strrchr(text, ' ');
}

/* An ES module is named by its file:// URL, which this turns into a path, in place. */
static char *path_of_script(char *script)
{
    if (!text_starts_with(script, "file://"))
        return script;
    char *to = script;
    for (const char *from = script + strlen("file://"); *from; to++) {
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to = (char)strtoul((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 3;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return script;
}

/*
 * Parses a name such as "JS:*draw /app/frames.js:10:14". The mark before the function gives its
 * tier: ~ or ^ for plain code, and + or * for optimised code. Newer releases of V8 put o before the
 * mark, or ' after it.
 */
static bool read_v8(const char *name, struct frame *frame)
{
    static const char *const prefixes[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
    char *text = NULL;
    for (size_t i = 0; i < COUNT_OF(prefixes) && !text; i++)
        if (text_starts_with(name, prefixes[i]))
            text = pool_text(name + strlen(prefixes[i]));
    if (!text)
        return false;
    uint32_t last = cut_number(text), before = cut_number(text);
    uint32_t line = before ? before : last, column = before ? last : 1; /* Node 18 has no column */
    char *space = find_space_before_script(text);
    if (!line || !space)
        return false;
    *space = '\0';
    text += *text == 'o' && (text[1] == '+' || text[1] == '*');
    frame->code = *text == '+' || *text == '*' ? CODE_OPTIMISED : CODE_PLAIN;
    text += strspn(text, "~^+*'");
    frame->function = *text ? text : line == 1 && column == 1 ? "<module>" : "<anonymous>";
    frame->file = path_of_script(space + 1);
    frame->line = line;
    frame->language = "javascript";
    if (text_starts_with(frame->file, "node:"))
        frame->code = CODE_OF_RUNTIME;
    return true;
}

/*
 * Finds the assembly's name, which is in brackets. The result's type comes before it and may have
 * brackets too, but never with a space on each side.
 */
static const char *find_assembly(const char *name)
{
    for (const char *at = name; (at = strstr(at, " ["));) {
        at += 2;
        size_t length = strcspn(at, "[]");
        if (length && text_starts_with(at + length, "] "))
            return at;
    }
    return NULL;
}

/* Parses a name such as "void [App] Frames::Draw(native int,bool)[OptimizedTier1]". */
static bool read_dotnet(const char *name, struct frame *frame)
{
    const char *assembly = find_assembly(name);
    const char *type = assembly ? strchr(assembly, ']') + 2 : NULL;
    const char *member = type ? strstr(type, "::") : NULL;
    const char *tier = member ? strrchr(member, ')') : NULL;
    if (!tier)
        return false;
    frame->function = pool_format("%.*s.%.*s", (int)(member - type), type,
                                  (int)strcspn(member + 2, "("), member + 2);
    frame->file = pool_format("%.*s.dll", (int)(type - 2 - assembly), assembly);
    frame->language = "dotnet";
    if (text_starts_with(member, "::IL_STUB_") || text_starts_with(assembly, "System."))
        frame->code = CODE_OF_RUNTIME;
    else if (strstr(tier, "OSR"))
        frame->code = CODE_TAKEN_OVER;
    else
        frame->code = strstr(tier, "Optimized") ? CODE_OPTIMISED : CODE_PLAIN;
    return true;
}

bool jit_names_read(const char *name, struct frame *frame)
{
    return read_v8(name, frame) || read_dotnet(name, frame);
}
