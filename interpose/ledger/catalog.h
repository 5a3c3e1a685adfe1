/* Describes types, functions and modules in the ledger, each when it is first needed. */
#pragma once

#include "api/api.h"
#include "linker/image.h"

/* These return 0 or false once the ledger is out of room. */
bool catalog_type(unsigned type);
ledger_ref catalog_function(const struct api_function *function);
uint16_t catalog_module(struct image *image);

/* The path of the module that a frame lies in, or NULL. */
const char *catalog_frame_path(uint64_t frame);

/*
 * Returns the type that the program has given this name, and assigns one if the name is new.
 * Returns TYPE_COUNT if all the types for that purpose are taken.
 */
unsigned catalog_user_type(const char *name);
const char *catalog_type_name(unsigned type);
