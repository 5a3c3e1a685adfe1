/* What every Level Zero test program starts from. -DBY_TABLE makes it call as DPC++ does. */
#pragma once

#include "check.h"

#include <level_zero/ze_ddi.h>

#ifdef BY_TABLE
#include "level_zero_by_table.h"
#endif

struct gpu {
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
};

static const ze_event_pool_desc_t pool_description = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, 0,
                                                      1 << 20};
static const ze_event_desc_t event_description = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, 0, 0, 0};

static const ze_context_desc_t context_description = {ZE_STRUCTURE_TYPE_CONTEXT_DESC, NULL, 0};

static inline struct gpu gpu_find(void)
{
    struct gpu gpu = {NULL, NULL, NULL};
    uint32_t one = 1;
#ifdef BY_TABLE
    open_loader();
#endif
    CHECK(zeInit(0));
    CHECK(zeDriverGet(&one, &gpu.driver));
    CHECK(zeDeviceGet(gpu.driver, &one, &gpu.device));
    return gpu;
}

static inline struct gpu gpu_open(void)
{
    struct gpu gpu = gpu_find();
    CHECK(zeContextCreate(gpu.driver, &context_description, &gpu.context));
    return gpu;
}

#define NEW_POOL(gpu, pool) \
    CHECK(zeEventPoolCreate((gpu).context, &pool_description, 0, NULL, pool))
