#include "launch/dotnet_maps.h"

#include "base/text.h"
#include "read/inputs.h"

#include <sys/stat.h>
#include <unistd.h>

void dotnet_maps_request(const char *folder)
{
    static const char *const settings[] = {"DOTNET_PerfMapEnabled", "COMPlus_PerfMapEnabled",
                                           "DOTNET_PerfMapJitDumpPath",
                                           "COMPlus_PerfMapJitDumpPath"};
    /* Under --explain, the second run finds the variables that the first run has set. */
    static bool are_ours;
    for (size_t i = 0; i < COUNT_OF(settings) && !are_ours; i++)
        if (getenv(settings[i]))
            return;
    if (mkdir(folder, 0777) != 0)
        return;
    are_ours = true;
    setenv("DOTNET_PerfMapEnabled", "3", true); /* a map, and no jitdump */
    setenv("DOTNET_PerfMapJitDumpPath", folder, true);
    setenv("DOTNET_PerfMapStubGranularity", "4", false); /* no stubs, which are most of the lines */
}

void dotnet_maps_remove_unused(const char *folder, const struct report *report)
{
    struct map_entry *wanted = NULL;
    FOR_EACH(process, report->processes)
        map_add(&wanted, hash_text(0, pool_format("perf-%d.map", (*process)->pid)), 0);
    text_list maps = {0};
    inputs_add_files(&maps, folder, "perf", ".map");
    FOR_EACH(path, maps)
        if (map_add(&wanted, hash_text(0, text_base_name(*path)), 0))
            unlink(*path);
}
