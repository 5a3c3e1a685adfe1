#include "calls/runtime.h"

static bool shut_down[API_COUNT];

void runtime_set_shut_down(unsigned api, bool is_shut_down)
{
    STORE(shut_down[api], is_shut_down);
}

bool runtime_is_shut_down(unsigned api)
{
    return LOAD(shut_down[api]);
}

bool runtime_is_gone(const struct target *target)
{
    return runtime_is_shut_down(target->function->api) || target_is_unloaded(target);
}

bool runtime_says_it_is_gone(const struct call *call)
{
    return call->function->result == RESULT_STATUS &&
           api_status_among(apis[call->function->api].shut_down, (int32_t)call->result);
}
