/*
 * Keeps a record, called an image, of each loaded object that a call has come from, gone to or had
 * on its stack, and notices when such an object is unloaded.
 */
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
    struct image *next;   /* in the list of loaded images, or in a bucket of unloaded ones */
    struct indexed_range range;
    uint32_t loads;
    bool is_provider; /* some intercepted call goes to it */
    bool unloaded;
    bool is_listed; /* the current check for unloads has found it still loaded */
    bool precedes_own;
    uint32_t runtime_of; /* a bit for each API that it implements */
    struct image_role role;
    uint64_t identity;
    uint64_t file_stamp; /* tells builds apart that have no build-id */
    struct code_range exit_function;
    bool is_only_python; /* rather than a program that has Python linked in */
    struct code_range python_evaluator;
    enum ledger_machine machine;
    void *driver_lookup; /* for an installable driver, the lookup function that a loader found */
    uint32_t tables_watched_in;  /* `loads` when its dispatch tables were last given stubs */
    uint32_t imports_watched_in; /* `loads` when its imports were checked for unknown functions */
    void **exports;  /* where its calls to our exported functions go; forgotten at an unload */
    uint64_t module; /* ledger_current() << 16, plus its module number in that ledger */
};

/* Changes whenever an object known here is unloaded, as its addresses may then be reused. */
extern uint32_t image_unloads;

/* Code outside any object, such as a JIT's, belongs to one empty image. Never NULL. */
struct image *image_at(uintptr_t address);

/* The virtual machine's image, once its code or any generated code has been met; else NULL. */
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

/*
 * Call these before and after a dlclose. In between, another thread may find a new object at the
 * address of an unloaded one.
 */
void image_begin_close(void);
void image_end_close(void);
void image_after_fork(void);

extern uint32_t image_closes_in_flight;
void image_check_unloads(void);

/* Each intercepted call must run this before it uses any image. */
static inline void image_catch_up(void)
{
    if (UNLIKELY(LOAD(image_closes_in_flight)))
        image_check_unloads();
}
