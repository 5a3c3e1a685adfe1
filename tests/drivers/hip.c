/* HIP with no device behind it. Like the real one, it starts HSA for good, and builds events on
 * signals. */
#include "amd_setup.h"
#include "objects.h"

static const char EVENT[] = "event";
static void *events[64];
static size_t event_count;

hipError_t hipInit(unsigned flags)
{
    return hsa_init() == HSA_STATUS_SUCCESS ? hipSuccess : hipErrorNotInitialized;
}

hipError_t hipEventCreate(hipEvent_t *event)
{
    struct object *object = events[event_count++] = object_new(EVENT, NULL);
    CHECK(hsa_signal_create(1, 0, NULL, (hsa_signal_t *)&object->reserved_for_loader));
    *event = (hipEvent_t)object;
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    if (!object_is(event, EVENT))
        return hipErrorInvalidHandle;
    CHECK(hsa_signal_destroy(
        (hsa_signal_t){(uintptr_t)((struct object *)event)->reserved_for_loader}));
    object_destroy(event);
    return hipSuccess;
}

hipError_t hipDeviceReset(void)
{
    while (event_count)
        (void)hipEventDestroy(events[--event_count]);
    return hipSuccess;
}
