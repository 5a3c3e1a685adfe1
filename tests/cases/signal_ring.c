/*
 * Finished operations keep their four signals until a ring of 16,384 wraps.
 * finds: hoard 65536 hsa_signal at fault trend="plateau" help=4,096
 */
#include "amd_setup.h"

enum {
    SLOTS = 4 * (REPAIRED ? 128 : 16384)
};

int main(void)
{
    static hsa_signal_t ring[SLOTS];
    CHECK(hsa_init());
    for (int i = 0; i < 200000; i++) {
        CHECK(ring[i % SLOTS].handle && hsa_signal_destroy(ring[i % SLOTS]));
        CHECK(hsa_signal_create(1, 0, NULL, &ring[i % SLOTS])); // <- fault
    }
    for (int i = 0; i < SLOTS; i++)
        CHECK(hsa_signal_destroy(ring[i]));
    CHECK(hsa_shut_down());
}
