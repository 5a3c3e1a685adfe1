/* usage: reloads_plugin CYCLES PLUGIN. With -DPLUGIN, the plugin, which makes and ends a pool. */
#include "level_zero_setup.h"

#include <dlfcn.h>

#ifdef PLUGIN
void plugin_run(struct gpu *gpu)
{
    ze_event_pool_handle_t pool;
    NEW_POOL(*gpu, &pool);
    CHECK(zeEventPoolDestroy(pool));
}
#else
int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    for (long cycles = strtol(arguments[1], NULL, 10); cycles > 0; cycles--) {
        void *plugin = dlopen(arguments[2], RTLD_NOW);
        ((void (*)(struct gpu *))dlsym(plugin, "plugin_run"))(&gpu);
        CHECK(dlclose(plugin));
    }
    CHECK(zeContextDestroy(gpu.context));
}
#endif
