/*
 * An event class creates a HIP event, and has no destructor. The signals beneath are its pins.
 * finds: leak 3 hipEvent at fault holder=user pins=hsa_signal:3
 */
#include "amd_setup.h"

struct Event {
    hipEvent_t event;
    Event()
    {
        CHECK(hipEventCreate(&event)); // <- fault
    }
#if REPAIRED
    ~Event()
    {
        CHECK(hipEventDestroy(event));
    }
#endif
};

int main()
{
    CHECK(hipInit(0));
    for (int i = 0; i < 3; i++)
        Event timer; // <- user
}
