#include "entry/binding.h"

#include "ledger/ledger.h"
#include "linker/abi.h"
#include "linker/loader.h"
#include "process/session.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The entry code fills these sections, and the linker names their starts. */
extern char __start_refaudit_exports[] __attribute__((visibility("hidden")));
extern char __start_refaudit_pool[] __attribute__((visibility("hidden")));

__attribute__((used)) struct binding *binding_pool[POOL_STUBS];
__attribute__((used)) THREAD_LOCAL const struct binding *binding_outer;
static struct binding *by_function[FUNCTION_COUNT];
static uint32_t stubs_used;
static PER_PROCESS uint8_t lock;

/* The first bindings come from a reserve, since a call must go through even without free memory. */
static struct binding *allocate_binding(void)
{
    static struct binding reserve[2 * FUNCTION_COUNT];
    static size_t used;
    return used < COUNT_OF(reserve) ? &reserve[used++] : memory_keep(sizeof(struct binding));
}

static struct binding *intern(const struct api_function *function, void *target)
{
    struct image *provider = image_at((uintptr_t)target);
    const struct api_function *entry = abi_entry(function, provider);
    struct binding **list = &by_function[function->id];
    lock_take(&lock);
    struct binding *binding = *list;
    while (binding && (binding->target.address != target || binding->target.provider != provider))
        binding = binding->next;
    if (!binding && (binding = allocate_binding())) {
        *binding =
            (struct binding){{entry ? entry : function, target, provider}, !entry, .next = *list};
        STORE(provider->is_provider, true);
        *list = binding;
    }
    lock_drop(&lock);
    return binding;
}

static COLD struct binding *resolve_export(struct image *caller, uint32_t function_id)
{
    const struct api_function *function = &api_functions[function_id];
    /*
     * The search goes beyond the caller's dependencies: after a tail call or a call through a
     * pointer, the apparent caller may not depend on the loader.
     */
    void *target = loader_find_function(function->name, caller->elf.start,
                                        SCOPE_AFTER_OWN | SCOPE_GLOBAL | SCOPE_DEPENDENCIES |
                                            SCOPE_ANYWHERE | SCOPE_SAME_VERSION);
    struct binding *binding = target ? intern(function, target) : NULL;
    if (!binding) {
        /* Ends the program as the dynamic linker would have. */
        dprintf(STDERR_FILENO, "%s: symbol lookup error: undefined symbol: %s\n",
                program_invocation_name, function->name);
        _exit(127);
    }
    lock_take(&lock);
    if (!caller->exports)
        STORE(caller->exports, memory_keep(FUNCTION_COUNT * sizeof *caller->exports));
    if (caller->exports)
        STORE(caller->exports[function_id], binding);
    lock_drop(&lock);
    return binding;
}

struct binding *binding_of_export(struct image *caller, uint32_t function_id)
{
    void **exports = LOAD(caller->exports);
    struct binding *binding = exports ? LOAD(exports[function_id]) : NULL;
    return LIKELY(binding) ? binding : resolve_export(caller, function_id);
}

void *binding_export_stub(const struct api_function *function)
{
    return __start_refaudit_exports + (size_t)STUB_SIZE * function->id;
}

bool binding_is_export_stub(const void *address)
{
    return (uintptr_t)address - (uintptr_t)__start_refaudit_exports <
           (uintptr_t)FUNCTION_COUNT * STUB_SIZE;
}

static void *stub_of(struct binding *binding, void *target)
{
    lock_take(&lock);
    if (binding && !binding->stub && stubs_used < POOL_STUBS) {
        STORE(binding_pool[stubs_used], binding);
        binding->stub = __start_refaudit_pool + (size_t)STUB_SIZE * stubs_used++;
    }
    void *stub = binding ? binding->stub : NULL;
    lock_drop(&lock);
    if (!stub && session_start())
        ledger_stop(TROUBLE_STUBS, 0);
    return stub ? stub : target;
}

static void *stub_for(const struct api_function *function, void *target)
{
    return stub_of(intern(function, target), target);
}

void *binding_wrap_unknown(const char *name, void *target)
{
    static struct binding *list;
    lock_take(&lock);
    struct binding *binding = list;
    while (binding &&
           (binding->target.address != target || strcmp(binding->unknown_name, name) != 0))
        binding = binding->next;
    size_t name_size = strlen(name) + 1;
    if (!binding && (binding = memory_keep(sizeof *binding + name_size))) {
        *binding = (struct binding){.target.address = target,
                                    .has_unknown_abi = true,
                                    .unknown_name = memcpy(binding + 1, name, name_size),
                                    .next = list};
        list = binding;
    }
    lock_drop(&lock);
    return stub_of(binding, target);
}

void *binding_wrap(const struct api_function *function, void *target)
{
    return !target || elf_is_own_code((uintptr_t)target) ? target : stub_for(function, target);
}

/*
 * Imports get at most half of the pool's stubs. Most are never called, and can use the exported
 * stub instead, whereas lookups cannot do without the pool.
 */
void *binding_wrap_import(const struct api_function *function, void *target)
{
    struct binding *binding = intern(function, target);
    bool has_stub = binding && (LOAD(binding->stub) || LOAD(stubs_used) < POOL_STUBS / 2);
    return has_stub ? stub_for(function, target) : binding_export_stub(function);
}

static void do_nothing(void)
{
}

void *binding_only_record(const struct api_function *function)
{
    return stub_for(function, (void *)do_nothing);
}

void *binding_wrap_slot(const struct api_function *function, void *target)
{
    struct binding *binding = intern(function, target);
    if (binding)
        STORE(binding->is_slot, true);
    return binding_wrap(function, target);
}
