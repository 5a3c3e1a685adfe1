#include "words/path_lines.h"

#include "base/text.h"

static const char *const labels[] = {
    [PATH_HELD] = "held by",
    [PATH_LOST] = "lost with its owner",
    [PATH_CYCLE] = "lost in a cycle",
};

/* A path that holds all of the handles needs no count. */
static const char *share_of(const struct holder_paths *paths, const struct holder_path *path)
{
    if (paths->list.count == 1 && path->count >= paths->searched)
        return NULL;
    return pool_format("%s%s of %s", paths->is_estimate ? "about " : "", text_number(path->count),
                       text_number(paths->searched));
}

path_lines path_lines_of(const struct finding *finding, size_t most)
{
    const struct holder_paths *paths = &finding->paths;
    path_lines lines = {0};
    for (size_t i = 0; i < paths->list.count && i < most; i++) {
        const struct holder_path *path = &paths->list.items[i];
        const char *remark = share_of(paths, path);
        if (i + 1 == most && paths->list.count > most)
            remark = text_joined(remark, "; and ",
                                 text_counted(paths->list.count - most, "more path", "more paths"));
        APPEND(lines, (struct path_line){labels[path->kind],
                                         remark ? pool_format("%s   (%s)", path->text, remark)
                                                : path->text});
    }
    return lines;
}

const char *path_lines_after(const char *start, const struct finding *finding, size_t most)
{
    path_lines lines = path_lines_of(finding, most);
    FOR_EACH(line, lines)
        start = pool_format("%s; %s: %s", start, line->label, line->text);
    return start;
}
