#include "launch/descriptors.h"

#include "base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void descriptors_reserve(void)
{
    /* They are opened read-only, so that writing a report there fails and is noticed. */
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static bool leads_to_any(int descriptor, const char *const *paths, size_t count)
{
    struct stat open_file, named;
    for (size_t i = 0; i < count && fstat(descriptor, &open_file) == 0; i++)
        if (stat(paths[i], &named) == 0 && named.st_dev == open_file.st_dev &&
            named.st_ino == open_file.st_ino)
            return true;
    return false;
}

typedef LIST(int) descriptor_list;

static descriptor_list list_open(void)
{
    descriptor_list open = {0};
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (*entry->d_name != '.')
            APPEND(open, (int)strtol(entry->d_name, NULL, 10));
    if (folder)
        closedir(folder);
    return open;
}

void descriptors_let_go(const char *const *paths, size_t path_count)
{
    descriptor_list open = list_open();
    FOR_EACH(descriptor, open) {
        bool is_inherited = fcntl(*descriptor, F_GETFD) == 0;
        if (is_inherited && *descriptor != STDERR_FILENO &&
            !leads_to_any(*descriptor, paths, path_count))
            close(*descriptor);
    }
    descriptors_reserve();
}

void descriptors_close_from(int lowest)
{
    descriptor_list open = list_open();
    FOR_EACH(descriptor, open)
        if (*descriptor >= lowest)
            close(*descriptor);
}
