/* HSA with no device behind it, compiled against the real header. */
#include "amd_setup.h"
#include "objects.h"

static const char SIGNAL[] = "signal";
static int users;

hsa_status_t hsa_init(void)
{
    users++;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_shut_down(void)
{
    if (!users)
        return HSA_STATUS_ERROR_NOT_INITIALIZED;
    users--;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t count,
                               const hsa_agent_t *consumers, hsa_signal_t *signal)
{
    if (!users)
        return HSA_STATUS_ERROR_NOT_INITIALIZED;
    signal->handle = (uintptr_t)object_new(SIGNAL, NULL);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal)
{
    if (!users)
        return HSA_STATUS_ERROR_NOT_INITIALIZED;
    if (!object_is((void *)signal.handle, SIGNAL))
        return HSA_STATUS_ERROR_INVALID_SIGNAL;
    object_destroy((void *)signal.handle);
    return HSA_STATUS_SUCCESS;
}

/* It has no status to return, and the real one reads freed memory. */
hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal)
{
    if (!object_is((void *)signal.handle, SIGNAL))
        abort();
    return 0;
}
