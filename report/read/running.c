#include "read/running.h"

#include "common/option_table.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

/* The positions of fields in /proc/PID/stat, counted from the end of the process's name. */
enum {
    PARENT_FIELD = 2,
    START_FIELD = 20,
};

pid_list running_list(void)
{
    pid_list pids = {0};
    DIR *folder = opendir("/proc");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t pid;
        if (option_number(entry->d_name, 1, INT32_MAX, &pid))
            APPEND(pids, (int32_t)pid);
    }
    if (folder)
        closedir(folder);
    return pids;
}

static uint64_t number_in_field(const char *after_name, int field)
{
    while (after_name && field--)
        after_name = strchr(after_name + 1, ' ');
    return after_name ? strtoull(after_name, NULL, 10) : 0;
}

struct running_process running_read(int32_t pid)
{
    char line[1024] = "";
    FILE *file = fopen(pool_format("/proc/%d/stat", pid), "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        fclose(file);
    }
    /* The name stands in brackets, and may hold any character. */
    const char *open = strchr(line, '('), *close = strrchr(line, ')');
    if (!open || !close)
        return (struct running_process){.name = ""};
    return (struct running_process){pid, (int32_t)number_in_field(close, PARENT_FIELD),
                                    pool_format("%.*s", (int)(close - open - 1), open + 1),
                                    number_in_field(close, START_FIELD)};
}
