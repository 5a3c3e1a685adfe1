/*
 * A library whose destructor releases its signal after it has shut the runtime down. With
 * -DPROGRAM, a program that gives the library a second signal to release, before or after its own.
 */
#include "amd_setup.h"

#ifdef PROGRAM
extern hsa_signal_t signals[3];

int main(void)
{
    CHECK(hsa_signal_create(1, 0, NULL, &signals[PROGRAM]));
    return 0;
}
#else
hsa_signal_t signals[3];

__attribute__((constructor)) static void start(void)
{
    CHECK(hsa_init() || hsa_signal_create(1, 0, NULL, &signals[1]));
}

__attribute__((destructor)) static void stop(void)
{
    CHECK(hsa_shut_down());
    for (int i = 0; i < 3; i++)
        if (signals[i].handle)
            hsa_signal_destroy(signals[i]);
}
#endif
