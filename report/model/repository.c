#include "model/repository.h"

#include "base/text.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

const char *repository_root(const struct options *options)
{
    static char root[PATH_MAX];
    const char *given = options->values.text[OPTION_SOURCE_ROOT];
    given = given ? given : getenv("GITHUB_WORKSPACE");
    if (*root || (given && realpath(given, root)) || !getcwd(root, sizeof root))
        return root;
    char *folder = pool_text(root);
    while (*folder && access(pool_format("%s/.git", folder), F_OK) != 0)
        *strrchr(folder, '/') = '\0';
    if (*folder)
        root[strlen(folder)] = '\0';
    return root;
}

/* Resolves the . and .. parts of a path. Any .. that climbs out of a relative path is dropped. */
static const char *straightened(const char *path)
{
    char *straight = pool_allocate(strlen(path) + 2, 1), *end = straight, *rest = pool_text(path);
    for (const char *step; (step = strsep(&rest, "/"));) {
        if (text_equal(step, ".."))
            *(end = end > straight ? strrchr(straight, '/') : end) = '\0';
        else if (*step && !text_equal(step, "."))
            end += sprintf(end, "/%s", step);
    }
    return straight + (*path != '/' && *straight);
}

const char *repository_path(const struct options *options, const char *file)
{
    const char *root = repository_root(options), *path = file ? straightened(file) : NULL;
    if (!path)
        return NULL;
    if (*file == '/')
        return text_starts_with(path, root) && path[strlen(root)] == '/' ? path + strlen(root) + 1
                                                                         : NULL;
    /* The path is relative to an unknown build folder. If it has "../", the file must exist. */
    return !strstr(file, "../") || access(pool_format("%s/%s", root, path), F_OK) == 0 ? path
                                                                                       : NULL;
}

const struct frame *repository_frame(const struct options *options, const struct stack *stack)
{
    for (size_t i = stack->site; i < stack->depth; i++)
        if (!stack->frames[i]->is_foreign && stack->frames[i]->line &&
            repository_path(options, stack->frames[i]->file))
            return stack->frames[i];
    return stack_site(stack);
}
