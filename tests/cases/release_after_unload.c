/*
 * An exit handler calls into a loader that has been closed, and the process dies there.
 * finds: late-release 1 ze_context at fault
 * status: 139
 */
#define BY_TABLE
#include "level_zero_setup.h"

static ze_context_handle_t context;
static ze_pfnContextDestroy_t destroy;

static void clean_up(void)
{
    if (context)
        CHECK(destroy(context)); // <- fault
    context = NULL;
}

int main(void)
{
    context = gpu_open().context;
    destroy = zeContextDestroy;
    CHECK(atexit(clean_up));
    if (REPAIRED)
        clean_up();
    CHECK(dlclose(loader));
    if (!REPAIRED && dlopen("libze_loader.so.1", RTLD_LAZY | RTLD_NOLOAD))
        return puts("cannot be shown here: this Level Zero loader is never unloaded");
}
