#include "api/api.h"

#include "base/base.h"

#include <string.h>

const struct api_function *api_find_function(const char *name)
{
    size_t low = 0, high = FUNCTION_COUNT;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = compare_text(name, api_functions[middle].name);
        if (order == 0)
            return &api_functions[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

bool api_is_plain(const struct api *api, const char *name)
{
    for (const char *plain = api->plain; *plain; plain += strlen(plain) + 1)
        if (strcmp(plain, name) == 0)
            return true;
    return false;
}

static bool name_matches(const char *pattern, const char *name)
{
    while (*pattern && *pattern != '*' && *pattern == *name)
        pattern++, name++;
    return *pattern == '*' || *pattern == *name;
}

bool api_names_driver(const struct api *api, const char *file_name)
{
    for (const char *pattern = api->driver_names; *pattern; pattern += strlen(pattern) + 1)
        if (name_matches(pattern, file_name))
            return true;
    return false;
}

bool api_status_among(const int32_t *statuses, int32_t status)
{
    while (*statuses && *statuses != status)
        statuses++;
    return *statuses != 0;
}
