#include "launch/installation.h"

#include "base/memory.h"

#include <libgen.h>
#include <limits.h>

const char *installation_recorder(void)
{
    static const char *const places[] = {".", "../lib", "../lib64", "../lib/refaudit"};
    static char own_path[PATH_MAX], found[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", own_path) ? dirname(own_path) : ".";
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (realpath(pool_format("%s/%s/librefaudit.so", folder, places[i]), found))
            return found;
    fail("cannot find librefaudit.so in %s or in ../lib beside it", folder);
}
