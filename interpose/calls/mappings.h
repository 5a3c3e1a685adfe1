/*
 * Pairs OpenCL's unmaps with its maps. One pointer may be mapped many times over, and an unmap does
 * not say which map it undoes. So each map is a handle of its own, and an unmap ends the map whose
 * stack is most like the unmap's. In these functions, the operation's parent is the memory object.
 */
#pragma once

#include "handles/operation.h"

void mappings_add(struct operation *operation, uintptr_t pointer);
void mappings_end_one(struct operation *operation, uintptr_t pointer);

/* The driver has said that the pointer is not mapped. If it once was, this unmap is a repeat. */
void mappings_reject_unmap(struct operation *operation, uintptr_t pointer);

/* The memory is being freed. Its mappings end with it, and are remembered as never unmapped. */
void mappings_abandon(struct operation *operation, uintptr_t pointer);
