/* A library whose destructor releases its signal after it has shut the runtime down. */
#include "amd_setup.h"

static hsa_signal_t own_signal;

__attribute__((constructor)) static void start(void)
{
    CHECK(hsa_init() || hsa_signal_create(1, 0, NULL, &own_signal));
}

__attribute__((destructor)) static void stop(void)
{
    CHECK(hsa_shut_down());
    hsa_signal_destroy(own_signal);
}
