#include "render/formats.h"

#include "base/text.h"

#include <string.h>

static const struct format formats[] = {
    {"text", render_text},
    {"json", render_json},
    {"sarif", render_sarif},
    {"junit", render_junit},
    {"github", render_github},
    {"html", render_html},
    {"folded", render_folded},
    {"memcheck", render_memcheck},
    {"suppressions", render_rules},
    {"baseline", render_baseline},
    {"prometheus", render_prometheus},
    {"folded-bytes", render_folded_bytes},
};

const struct format *format_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (option_name_is(formats[i].name, name))
            return &formats[i];
    return NULL;
}

const char *format_names(void)
{
    const char *names = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names = text_joined(names, ", ", formats[i].name);
    return names;
}

const struct format *format_meant_by(const char *path, const struct format *format)
{
    static const struct {
        const char *extension;
        const char *formats[7];
    } promises[] = {
        {".json", {"json", "sarif", "baseline"}},
        {".sarif", {"sarif"}},
        {".html", {"html"}},
        {".xml", {"junit"}},
        {".prom", {"prometheus"}},
        {".supp", {"suppressions"}},
        {".txt",
         {"text", "github", "folded", "folded-bytes", "memcheck", "suppressions", "prometheus"}}};
    const char *extension = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; extension && i < COUNT_OF(promises); i++) {
        if (!option_name_is(promises[i].extension, extension))
            continue;
        for (size_t f = 0; f < COUNT_OF(promises[i].formats); f++)
            if (text_equal(promises[i].formats[f], format->name))
                return format;
        return format_named(promises[i].formats[0]);
    }
    return format;
}
