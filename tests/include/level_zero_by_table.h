/* Links no ze* symbol: opens the loader, takes its tables, and looks some functions up by name. */
#pragma once

#include <dlfcn.h>

static void *loader;
static ze_context_dditable_t context_table;
static ze_event_pool_dditable_t pool_table;
static ze_event_dditable_t event_table;

#define LOOKED_UP(name) ((__typeof__(&(name)))dlsym(loader, #name))

static inline void open_loader(void)
{
    loader = dlopen("libze_loader.so.1", RTLD_NOW | RTLD_LOCAL);
    REQUIRE(loader);
    CHECK(LOOKED_UP(zeInit)(0));
    CHECK(LOOKED_UP(zeGetContextProcAddrTable)(ZE_API_VERSION_CURRENT, &context_table));
    CHECK(LOOKED_UP(zeGetEventPoolProcAddrTable)(ZE_API_VERSION_CURRENT, &pool_table));
    CHECK(LOOKED_UP(zeGetEventProcAddrTable)(ZE_API_VERSION_CURRENT, &event_table));
}

#define zeInit LOOKED_UP(zeInit)
#define zeDriverGet LOOKED_UP(zeDriverGet)
#define zeDeviceGet LOOKED_UP(zeDeviceGet)
#define zeContextCreate context_table.pfnCreate
#define zeContextDestroy LOOKED_UP(zeContextDestroy)
#define zeEventPoolCreate LOOKED_UP(zeEventPoolCreate)
#define zeEventPoolDestroy pool_table.pfnDestroy
#define zeEventCreate event_table.pfnCreate
#define zeEventDestroy event_table.pfnDestroy
#define zeEventHostSignal event_table.pfnHostSignal
