/* The loaded objects that calls have come from, gone to, or had on their stacks. */
#pragma once

#include "api/api.h"
#include "base/base.h"
#include "linker/address_index.h"
#include "linker/elf_image.h"
#include "linker/image_role.h"
#include "linker/machine.h"

struct code_range {
    uintptr_t start;
    uintptr_t size;
};

struct image {
    struct elf_image elf; /* its pointers dangle once the object is unloaded */
    struct image *next;   /* among the loaded ones, or else the retired ones of its bucket */
    struct indexed_range range;
    uint32_t loads;
    bool is_provider; /* some intercepted call goes to it */
    bool unloaded;
    bool is_listed; /* by the dynamic linker, in the check for unloads that is under way */
    bool precedes_own;
    uint32_t runtime_of; /* a bit for each API that it implements */
    struct image_role role;
    uint64_t identity;
    uint64_t file_stamp; /* tells builds apart that have no build-id */
    struct code_range exit_function;
    bool is_only_python; /* rather than a program that has Python linked in */
    struct code_range python_evaluator;
    enum ledger_machine machine;
    void *driver_lookup;         /* what a loader found in it, if it is an installable driver */
    uint32_t tables_watched_in;  /* which of its loads */
    uint32_t imports_watched_in; /* likewise */
    void **exports;  /* where its calls to our exported functions go; forgotten at an unload */
    uint64_t module; /* a ledger's number above its number there */
};

/* Changes whenever an object known here is unloaded, as its addresses may then be reused. */
extern uint32_t image_unloads;

/* Code outside any object, such as a JIT's, belongs to one empty image. Never NULL. */
struct image *image_at(uintptr_t address);

/* The virtual machine, once its code or any generated code has been met. Otherwise NULL. */
struct image *image_of_machine(void);

/* Whether the object there has been on some recorded stack, or has been called from one. */
bool image_is_on_a_stack(uintptr_t address);

static inline bool image_holds(const struct image *image, uintptr_t address)
{
    return elf_contains(&image->elf, address) && !LOAD(image->unloaded);
}

static inline bool image_implements(const struct image *image, unsigned api)
{
    return image->runtime_of >> api & 1;
}

static inline bool code_range_holds(struct code_range range, uintptr_t address)
{
    return address - range.start < range.size;
}

void image_expect_load(void);

/* Bracket a dlclose. Until it ends, another thread may find something new at an old address. */
void image_begin_close(void);
void image_end_close(void);
void image_after_fork(void);

extern uint32_t image_closes_in_flight;
void image_check_unloads(void);

/* Must precede any use of images by a call. */
static inline void image_catch_up(void)
{
    if (UNLIKELY(LOAD(image_closes_in_flight)))
        image_check_unloads();
}
