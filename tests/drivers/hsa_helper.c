/* A library of a driver's that defines no API's functions. It keeps no pointer to what it makes. */
#include "hsa_signals.h"

void helper_make_signal(void)
{
    hsa_signal_t signal;
    NEW_SIGNAL(&signal);
    *(volatile uint64_t *)&signal.handle = 0;
}

void helper_call(void (*function)(void))
{
    function();
    __asm__ volatile(""); /* so that this frame stays */
}
