/* usage: plugin_host FLAGS CALLS PLUGIN... Opens, runs and closes each. It links no GPU library. */
#include "check.h"

#include <dlfcn.h>

int main(int count, char **arguments)
{
    for (int i = 3; i < count; i++) {
        void *plugin = dlopen(arguments[i], (int)strtol(arguments[1], NULL, 10));
        REQUIRE(plugin);
        void (*run)(void) = dlsym(plugin, "plugin_run");
        printf("%p\n", (void *)run);
        for (long calls = strtol(arguments[2], NULL, 10); calls > 0; calls--)
            run();
        CHECK(dlclose(plugin));
    }
}
