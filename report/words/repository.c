#include "words/repository.h"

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

const char *repository_path(const struct options *options, const char *file)
{
    const char *root = repository_root(options);
    if (!file)
        return NULL;
    if (*file != '/')
        return text_starts_with(file, "./") ? file + 2 : file;
    return text_starts_with(file, root) && file[strlen(root)] == '/' ? file + strlen(root) + 1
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
