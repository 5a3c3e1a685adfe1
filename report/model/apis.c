#include "model/apis.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

static const struct fact {
    enum api_topic topic;
    const char *api;
    const char *pattern;
    const char *text;
} facts[] = {
#include "api_facts.inc"
};

static const struct fact *find_fact(enum api_topic topic, const char *api, const char *subject)
{
    for (const struct fact *fact = facts; subject && fact < facts + COUNT_OF(facts); fact++)
        if (fact->topic == topic && (!api || strcmp(fact->api, api) == 0) &&
            fnmatch(fact->pattern, subject, 0) == 0)
            return fact;
    return NULL;
}

const char *apis_fact(enum api_topic topic, const char *api, const char *subject)
{
    const struct fact *fact = find_fact(topic, api, subject);
    return fact ? fact->text : NULL;
}

const char *apis_api_of(enum api_topic topic, const char *subject)
{
    const struct fact *fact = find_fact(topic, NULL, subject);
    return fact ? fact->api : NULL;
}

const char *apis_pattern(enum api_topic topic, size_t n)
{
    for (const struct fact *fact = facts; fact < facts + COUNT_OF(facts); fact++)
        if (fact->topic == topic && n-- == 0)
            return fact->pattern;
    return NULL;
}

const char *apis_known_type(const char *typed)
{
    for (const struct fact *fact = facts; fact < facts + COUNT_OF(facts); fact++)
        if (fact->topic == API_TYPE && strcasecmp(fact->pattern, typed) == 0)
            return fact->pattern;
    return NULL;
}
