/* Works as Level Zero's static loader does: it defines ze* itself, and forwards through tables. */
#include "check.h"

#include <dlfcn.h>
#include <level_zero/ze_ddi.h>

static void *loader;
static ze_event_dditable_t events;

#define REAL(name) ((__typeof__(&(name)))dlsym(loader, #name))

ze_result_t zeInit(ze_init_flags_t flags)
{
    loader = dlopen("libze_loader.so.1", RTLD_LAZY);
    CHECK(REAL(zeInit)(flags));
    return REAL(zeGetEventProcAddrTable)(ZE_API_VERSION_CURRENT, &events);
}

#define FORWARD(name, target, parameters, arguments) \
    ze_result_t name parameters                      \
    {                                                \
        return (target)arguments;                    \
    }

/* clang-format off */
FORWARD(zeDriverGet, REAL(zeDriverGet), (uint32_t *n, ze_driver_handle_t *d), (n, d))
FORWARD(zeDeviceGet, REAL(zeDeviceGet), (ze_driver_handle_t h, uint32_t *n, ze_device_handle_t *d), (h, n, d))
FORWARD(zeContextCreate, REAL(zeContextCreate),
        (ze_driver_handle_t h, const ze_context_desc_t *d, ze_context_handle_t *c), (h, d, c))
FORWARD(zeContextDestroy, REAL(zeContextDestroy), (ze_context_handle_t c), (c))
FORWARD(zeEventPoolCreate, REAL(zeEventPoolCreate),
        (ze_context_handle_t c, const ze_event_pool_desc_t *d, uint32_t n, ze_device_handle_t *on,
         ze_event_pool_handle_t *p), (c, d, n, on, p))
FORWARD(zeEventPoolDestroy, REAL(zeEventPoolDestroy), (ze_event_pool_handle_t p), (p))
FORWARD(zeEventCreate, events.pfnCreate,
        (ze_event_pool_handle_t p, const ze_event_desc_t *d, ze_event_handle_t *e), (p, d, e))
FORWARD(zeEventHostSignal, events.pfnHostSignal, (ze_event_handle_t e), (e))
FORWARD(zeEventDestroy, events.pfnDestroy, (ze_event_handle_t e), (e))
/* clang-format on */
