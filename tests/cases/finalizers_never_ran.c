/*
 * A host that looks HSA up by name leaves signals to finalizers, and crashes before they run.
 * finds: live 100000 hsa_signal at fault growing=true
 * finds: live 1 hsa_runtime at start
 * status: 134
 */
#include "amd_setup.h"

#include <dlfcn.h>

#define LOOKED_UP(name) ((__typeof__(&(name)))dlsym(library, #name))

int main(void)
{
    void *library = dlopen(getenv("HSA_LIBRARY"), RTLD_LAZY);
    CHECK(LOOKED_UP(hsa_init)()); // <- start
    for (int i = 0; i < 100000; i++) {
        hsa_signal_t signal;
        CHECK(LOOKED_UP(hsa_signal_create)(1, 0, NULL, &signal)); // <- fault
        CHECK(REPAIRED && LOOKED_UP(hsa_signal_destroy)(signal));
    }
    if (!REPAIRED)
        abort();
    CHECK(LOOKED_UP(hsa_shut_down)());
}
