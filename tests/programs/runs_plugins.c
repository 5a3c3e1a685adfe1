/* usage: runs_plugins [FLAGS PLUGIN]... Opens each, and prints what its function `run` returns. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments)
{
    for (int i = 1; i + 1 < count; i += 2) {
        void *plugin = dlopen(arguments[i + 1], (int)strtol(arguments[i], NULL, 10));
        int (*run)(void) = plugin ? dlsym(plugin, "run") : NULL;
        if (run)
            printf("%d\n", run());
        else
            puts(strstr(dlerror(), "undefined symbol: clFinish") ? "lacks-clFinish" : "none");
    }
}
