/*
 * The bookkeeping of the stand-in drivers. Like a real driver it reuses an address at once; unlike
 * one it never gives memory back, so that it can recognise a stale handle instead of crashing.
 */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

struct object {
    _Alignas(64) void *reserved_for_loader;
    const char *kind; /* NULL once destroyed */
    struct object *parent;
    struct object *next_free;
    long children;
};

static __thread struct object *free_objects;

static inline bool object_is(const void *handle, const char *kind)
{
    return handle && ((const struct object *)handle)->kind == kind;
}

static inline void *object_new(const char *kind, void *parent)
{
    struct object *object = free_objects;
    if (object)
        free_objects = object->next_free;
    else
        object = aligned_alloc(_Alignof(struct object), sizeof *object);
    *object = (struct object){.kind = kind, .parent = parent};
    if (parent)
        __atomic_add_fetch(&object->parent->children, 1, __ATOMIC_RELAXED);
    return object;
}

static inline bool object_has_children(const void *handle)
{
    return __atomic_load_n(&((const struct object *)handle)->children, __ATOMIC_RELAXED);
}

static inline void object_destroy(void *handle)
{
    struct object *object = handle;
    object->kind = NULL;
    if (object->parent)
        __atomic_sub_fetch(&object->parent->children, 1, __ATOMIC_RELAXED);
    if (!object_has_children(object)) {
        object->next_free = free_objects;
        free_objects = object;
    }
}
