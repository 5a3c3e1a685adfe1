#include "symbols/files/debuginfod.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* The client pulls in an HTTP library and its dependencies, so it is loaded only when needed. */
static const char LIBRARY[] = "libdebuginfod.so.1";

typedef int find_function(void *client, const unsigned char *build_id, int size, char **path);

static bool is_wanted(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && *servers;
}

static void *library(void)
{
    static void *handle;
    if (!handle && is_wanted())
        handle = dlopen(LIBRARY, RTLD_LAZY);
    return handle;
}

const char *debuginfod_fetch(const struct ledger_module *module, enum debuginfod_part part)
{
    static void *client;
    if (!module->build_id_size || module->build_id_size > sizeof module->build_id || !library())
        return NULL;
    void *(*begin)(void) = dlsym(library(), "debuginfod_begin");
    find_function *find = dlsym(library(), part == DEBUGINFOD_CODE ? "debuginfod_find_executable"
                                                                   : "debuginfod_find_debuginfo");
    if (!client && begin)
        client = begin();
    char *path = NULL;
    int descriptor =
        client && find ? find(client, module->build_id, module->build_id_size, &path) : -1;
    if (descriptor < 0)
        return NULL;
    close(descriptor);
    const char *kept = pool_text(path);
    free(path);
    return kept;
}

const char *debuginfod_complaint(void)
{
    return !is_wanted() ? NULL
           : library()  ? "no server in DEBUGINFOD_URLS gave it"
                        : pool_format("DEBUGINFOD_URLS is set, but %s is not installed", LIBRARY);
}
