/* Where an intercepted call goes next, and the stubs that stand in for looked-up functions. */
#pragma once

#define STUB_SIZE 16
#define POOL_STUBS 8192
/* Marks a stub's number as a pool stub's; an exported stub's number is its function's. */
#define POOL_STUB_BIT 0x8000

#ifndef __ASSEMBLER__

#include "calls/forward.h"

struct binding {
    struct target target;
    bool has_unknown_abi; /* so nothing about its arguments is known */
    void *stub;
    struct binding *next;
};

extern struct binding *binding_pool[POOL_STUBS];

/* What this caller's reference to an exported function would have reached. */
struct binding *binding_of_export(struct image *caller, uint32_t function_id);

/* Returns what to hand the program in place of target. */
void *binding_wrap(const struct api_function *function, void *target);

void *binding_export_stub(const struct api_function *function);
bool binding_is_export_stub(const void *address);

#endif
