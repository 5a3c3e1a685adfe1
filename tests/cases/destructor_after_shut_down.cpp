/*
 * A static object's destructor runs after the runtime has been shut down.
 * finds: late-release 1 hsa_signal at fault created=created
 */
#include "amd_setup.h"

static struct Scheduler {
    hsa_signal_t idle;
    void stop()
    {
        if (idle.handle)
            hsa_signal_destroy(idle); // <- fault
        idle.handle = 0;
    }
    ~Scheduler()
    {
        stop();
    }
} scheduler;

int main()
{
    CHECK(hsa_init());
    CHECK(hsa_signal_create(1, 0, nullptr, &scheduler.idle)); // <- created
    if (REPAIRED)
        scheduler.stop();
    CHECK(hsa_shut_down());
}
