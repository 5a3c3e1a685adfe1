#include "render/formats.h"

#include "base/text.h"

static const struct format formats[] = {
    {"text", render_text},     {"json", render_json},         {"sarif", render_sarif},
    {"junit", render_junit},   {"github", render_github},     {"html", render_html},
    {"folded", render_folded}, {"memcheck", render_memcheck}, {"suppressions", render_rules},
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
