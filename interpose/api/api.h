/*
 * The structures that scripts/generate_api.py generates from the .api tables in this folder. They
 * describe each API, its types of handle, and what each of its functions does to handles.
 */
#pragma once

#include "api_ids.h"
#include "base/words.h"
#include "common/ledger_format.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    NO_FUNCTION = 0xffff
};

enum effect_kind {
    EFFECT_USE,
    EFFECT_RETAIN,
    EFFECT_RELEASE,
    EFFECT_BEGIN_FINISH,
    EFFECT_NEW,
    EFFECT_LEND,
    EFFECT_ANSWER,
    EFFECT_AWAIT,
    EFFECT_RESET,
    EFFECT_FINISH,
};

enum {
    EFFECT_ARRAY = 1 << 0,
    EFFECT_PARENT = 1 << 1,
    EFFECT_SIBLING = 1 << 2,
    EFFECT_SHOWN = 1 << 3,
    EFFECT_LENIENT = 1 << 4,
    EFFECT_SHARED = 1 << 5,
    EFFECT_UNLESS_OWNED = 1 << 6,
    EFFECT_ORPHAN = 1 << 7,
    EFFECT_EVEN_ON_FAILURE = 1 << 8,
    EFFECT_GIVEN = 1 << 9,
};

struct effect {
    uint8_t kind;
    uint8_t type;
    uint8_t word;
    uint8_t count_word;
    uint16_t flags;
    uint16_t query;
};

enum result_kind {
    RESULT_STATUS,
    RESULT_VOID,
    RESULT_POINTER,
};

enum shortcut_kind {
    SHORTCUT_NONE,
    SHORTCUT_USE,
    SHORTCUT_NEW,
    SHORTCUT_RETAIN,
    SHORTCUT_RELEASE,
};

struct api_function {
    const struct effect *effects; /* those that apply before the call is forwarded come first */
    uint32_t abis;                /* a bit for each of the API's ABIs that this entry describes */
    int32_t failure; /* the status that --fail-at makes it return; 0 if it is never made to fail */
    uint16_t id;     /* its index in api_functions */
    uint16_t since;  /* the oldest version that a lookup by version may ask for */
    uint8_t api;
    uint8_t quirk; /* QUIRK_NONE, or the number of a quirk in calls/ */
    uint8_t stack_words;
    uint8_t result;
    uint8_t before_count;
    uint8_t effect_count;
    uint8_t status_word;
    uint8_t bytes_word;
    uint8_t written_word;
    uint8_t query_word;
    uint8_t size_word;
    uint8_t answered_word;
    uint8_t callback_word;
    uint8_t name_word;
    uint8_t function_word;
    uint8_t table_word;
    uint8_t version_word;
    uint8_t device_word;
    uint8_t blocking_word;
    bool queues;
    bool waits;
    bool is_poll;
    uint8_t slot_count;
    bool deferrable;
    /* The handles that it returns start with a pointer to a driver's table of these `slots`. */
    bool shows_table;
    uint8_t shortcut;
    const uint16_t *slots;
    const char *name;
    const char *shown_as; /* the name to use in reports; NULL to use `name` */
    const char *undone_by;
    const struct api_function *variant; /* the entry for the same function in other ABIs */
};

struct api_type {
    const char *name;
    const char *released_by;
    uint8_t api;
    uint16_t flags;
    /* A lower layer's type whose handles this type may hand out as its own, or TYPE_COUNT. */
    uint8_t wraps;
};

/* One release's set of signatures, and how its library is recognised. */
struct api_abi {
    const char *symbol_version;
    const char *prefix;
    /* Fingerprints of the set of functions that start with the prefix. The list ends in 0. */
    const uint32_t *fingerprints;
};

struct api {
    const char *name;
    const char *marker;        /* a symbol that only the API's loaders and drivers define */
    const char *layer_entry;   /* what a loader looks up in each of its layers; may be empty */
    const int32_t *bad_handle; /* this and the next three are lists that end in 0 */
    const int32_t *shut_down;
    const int32_t *runs_out;
    const int32_t *devices; /* the kinds of device whose calls are recorded */
    const char *plain;      /* functions with no effect on handles, each ending in a NUL */
    /* Patterns for the driver's modules that lack the marker, each ending in a NUL. */
    const char *driver_names;
    const struct api_abi *abis; /* none where signatures never change */
    uint8_t abi_count;
    bool doubts_misuse;    /* handles come from places that the table cannot list */
    bool is_layer;         /* its objects hold handles of other APIs */
    bool lists_handles;    /* its own data leads to every one of its handles, lost or not */
    int32_t also_succeeds; /* a status besides 0 that means success */
    int32_t newest; /* the latest version, in a lookup by version, that the table describes */
};

extern const struct api apis[API_COUNT];
extern const struct api_type api_types[TYPE_COUNT];
/* The functions, sorted by name, followed by their variants. */
extern const struct api_function api_functions[ENTRY_COUNT];

/* Calls no library function, so it is safe before any constructor has run. */
const struct api_function *api_find_function(const char *name);
bool api_is_plain(const struct api *api, const char *name);
/*
 * Whether the file's name matches one of driver_names. A pattern is a whole name, or a prefix and a
 * star. fnmatch is not used, since it may allocate and take kilobytes of stack, which an exit from
 * a signal handler or on a small stack cannot afford.
 */
bool api_names_driver(const struct api *api, const char *file_name);
bool api_status_among(const int32_t *statuses, int32_t status);
