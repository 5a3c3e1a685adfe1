/*
 * A smaller ring frees a signal that is still read, and the runtime crashes on it.
 * finds: use-after-release 1 hsa_signal at fault released=release
 * finds: live 1 hsa_runtime at start
 * status: 134
 */
#include "amd_setup.h"

int main(void)
{
    hsa_signal_t signal;
    CHECK(hsa_init()); // <- start
    CHECK(hsa_signal_create(1, 0, NULL, &signal));
    CHECK(!REPAIRED && hsa_signal_destroy(signal)); // <- release
    CHECK(hsa_signal_load_relaxed(signal));         // <- fault
    CHECK(hsa_signal_destroy(signal) || hsa_shut_down());
}
