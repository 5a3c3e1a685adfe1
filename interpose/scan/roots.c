#include "scan/roots.h"

#include "api/api.h"
#include "calls/driver_modules.h"
#include "linker/image.h"
#include "linker/link_map.h"
#include "scan/heaps/blocks.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RED_ZONE = 128,
    /*
     * How much of glibc's descriptor of a thread is read: from the head of its robust futex list to
     * past its pthread keys and start routine.
     */
    DESCRIPTOR_REST = 1024,
    /* Where a thread's control block points at the vector of its thread-local storage (the DTV). */
    VECTOR_OFFSET = BY_MACHINE(8, 0),
    VECTOR_ENTRY = 16,
    LARGEST_FIBER = 1 << 20,
};

struct storage {
    size_t module_id;
    size_t size;
    bool is_root;
    uint8_t inside;
};

struct data {
    struct span span;
    struct origin origin;
};

struct task {
    uint32_t id;
    uintptr_t stack_pointer; /* 0 for a thread that is running */
    uintptr_t robust_list;
};

static struct {
    GROWING(struct storage) storage;
    GROWING(struct task) tasks;
    GROWING(struct data) callers, bystanders; /* modules on recorded stacks, and the others */
    GROWING(struct span) drivers;
    uintptr_t pointer_from_list; /* what to add to a robust list's address for the thread pointer */
    volatile size_t next_task;
    pid_t first_thread;
} roots;

static uint8_t api_implemented_by(const struct elf_image *module)
{
    for (unsigned api = 0; api < API_COUNT; api++) {
        if (elf_find_function(module, apis[api].marker) ||
            api_names_driver(&apis[api], basename(module->path)))
            return (uint8_t)api;
    }
    return NO_API;
}

static int survey_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct elf_image module = elf_from_info(info);
    struct span whole = {module.start, module.end};
    bool is_ours = elf_is_recorder(&module), is_program = !*module.path;
    bool is_allocator = blocks_note_module(&module, info->dlpi_tls_data);
    uint8_t api = is_ours || is_program ? NO_API : api_implemented_by(&module);
    /* A layer of an API's loader sees every handle, and may list them as a driver does. */
    bool is_driver = (api != NO_API && !apis[api].is_layer) || driver_modules_is_layer(whole.start);
    if (is_driver)
        search_add_driver(whole);
    if (api != NO_API && !apis[api].lists_handles)
        api = NO_API;
    /*
     * Some modules point at what the program no longer holds, so they are not roots. A driver lists
     * all its objects, an allocator its free blocks, and the dynamic linker the stacks of dead
     * threads.
     */
    bool is_root =
        is_program || !(is_ours || is_driver || is_allocator || module.bias == _r_debug.r_ldbase);
    for (const ElfW(Phdr) *header = module.headers; header < module.headers + module.header_count;
         header++) {
        struct span data = {module.bias + header->p_vaddr,
                            module.bias + header->p_vaddr + header->p_memsz};
        /* The program may have mapped memory of its own between two segments. */
        if (header->p_type == PT_LOAD)
            regions_leave_out(data);
        if (header->p_type == PT_TLS) {
            PUSH(roots.storage,
                 (struct storage){info->dlpi_tls_modid, header->p_memsz, is_root, api});
        } else if (header->p_type == PT_LOAD && (header->p_flags & PF_W)) {
            struct origin origin = {0, HOLDER_GLOBAL, api};
            /*
             * A virtual machine keeps stale copies of the values that passed through it, so its
             * data is searched last.
             */
            if (is_root && image_is_on_a_stack(module.start) && !machine_of(&module))
                PUSH(roots.callers, (struct data){data, origin});
            else if (is_root)
                PUSH(roots.bystanders, (struct data){data, origin});
            else if (is_driver)
                PUSH(roots.drivers, data);
        }
    }
    return 0;
}

/*
 * /proc/self/task/ID/syscall ends with the thread's stack pointer and program counter, unless the
 * thread is running.
 */
static uintptr_t stack_pointer_of(long folder, const char *name)
{
    static char path[64], line[256];
    struct writer writer = WRITER(path);
    write_text(&writer, name);
    write_text(&writer, "/syscall");
    long file = syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
    long size = file < 0 ? 0 : syscall(SYS_read, file, line, sizeof line - 1);
    if (file >= 0)
        syscall(SYS_close, file);
    const char *last = size > 0 ? memrchr(line, ' ', (size_t)size) : NULL;
    const char *before = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;
    uintptr_t pointer = before ? strtoul(before, NULL, 16) : 0;
    return pointer ? pointer - RED_ZONE : 0;
}

static uintptr_t robust_list_of(uint32_t id)
{
    uintptr_t list = 0, size;
    syscall(SYS_get_robust_list, id, &list, &size);
    return list;
}

static void survey_tasks(uintptr_t live_stack)
{
    static _Alignas(struct dirent64) char entries[SCAN_PAGE];
    long folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((const struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = ((const struct dirent64 *)(entries + at))->d_name;
            uint32_t id = (uint32_t)strtoul(name, NULL, 10);
            if (id)
                PUSH(roots.tasks,
                     (struct task){
                         id, id == (uint32_t)gettid() ? live_stack : stack_pointer_of(folder, name),
                         robust_list_of(id)});
        }
    }
    if (folder >= 0)
        syscall(SYS_close, folder);
}

void roots_survey(uintptr_t live_stack)
{
    roots = (__typeof__(roots)){.first_thread = getpid(),
                                .pointer_from_list = thread_pointer() - robust_list_of(0)};
    blocks_begin();
    link_map_visit(survey_module, NULL);
    survey_tasks(live_stack);
    for (size_t i = 0; i < roots.tasks.count; i++)
        if (roots.tasks.items[i].robust_list)
            blocks_note_thread(roots.tasks.items[i].robust_list + roots.pointer_from_list);
}

/* A thread's descriptor holds the address of its start routine. */
static bool is_started_by_driver(struct span descriptor)
{
    /* Skip the pthread keys, which come first: their values may point into a driver too. */
    for (uintptr_t at = descriptor.start + 3 * DESCRIPTOR_REST / 4; at < descriptor.end;
         at += sizeof at)
        if (search_is_in_driver(word_at(at)))
            return true;
    return false;
}

/*
 * Adds a thread's thread-local storage to the roots, if `counts` is set. glibc puts some of that
 * storage at the top of the stack's mapping, so this returns where the stack proper ends.
 */
static uintptr_t add_storage(uintptr_t thread_pointer, struct span stack, struct origin origin,
                             bool counts)
{
    uintptr_t vector = word_at(thread_pointer + VECTOR_OFFSET);
    for (size_t i = 0; i < roots.storage.count; i++) {
        const struct storage *storage = &roots.storage.items[i];
        uintptr_t start = storage->module_id && storage->module_id <= word_at(vector - VECTOR_ENTRY)
                              ? word_at(vector + storage->module_id * VECTOR_ENTRY)
                              : 0;
        origin.inside = storage->inside;
        if (span_holds(stack, start))
            stack.end = start;
        if (counts && storage->is_root && start && start != UINTPTR_MAX)
            search_add_root((struct span){start, start + storage->size}, origin);
        else if (start && start != UINTPTR_MAX)
            blocks_skip_pages((struct span){start, start + storage->size});
    }
    return stack.end;
}

static void add_task(const struct task *task)
{
    bool is_first = task->id == (uint32_t)roots.first_thread;
    struct origin origin = {is_first ? 0 : task->id, HOLDER_THREAD, NO_API};
    struct region *home = region_at(task->robust_list), *in_use = region_at(task->stack_pointer);
    struct span stack = {0}, descriptor = {task->robust_list, task->robust_list + DESCRIPTOR_REST};
    /*
     * A thread's descriptor lies at the top of its stack's mapping. But the first thread's lies
     * elsewhere, and a stack that the program supplied may be in a heap.
     */
    if (home && !is_first && !home->is_brk_heap && !home->stack.end) {
        home->stack = (struct span){regions_mapping_start(descriptor.start), descriptor.end};
        stack = (struct span){home->stack.start, descriptor.start};
    }
    if (task->robust_list) {
        bool counts = is_first || !is_started_by_driver(descriptor);
        stack.end = add_storage(task->robust_list + roots.pointer_from_list, stack, origin, counts);
        if (!counts)
            return;
        search_add_root(descriptor, origin);
        blocks_skip_pages(descriptor);
    }
    if (is_first)
        stack = regions_first_stack();
    if (span_holds(stack, task->stack_pointer))
        stack.start = task->stack_pointer;
    else if (in_use)
        search_add_root((struct span){task->stack_pointer,
                                      in_use->span.end - task->stack_pointer < LARGEST_FIBER
                                          ? in_use->span.end
                                          : task->stack_pointer + LARGEST_FIBER},
                        origin);
    search_add_root(stack, origin);
}

void roots_add_likely(void)
{
    for (size_t i = 0; i < roots.callers.count; i++)
        search_add_root(roots.callers.items[i].span, roots.callers.items[i].origin);
    roots.callers.count = 0;
    while (roots.next_task < roots.tasks.count)
        add_task(&roots.tasks.items[roots.next_task++]);
}

void roots_add_rest(void)
{
    for (size_t i = 0; i < roots.bystanders.count; i++)
        search_add_root(roots.bystanders.items[i].span, roots.bystanders.items[i].origin);
}

void roots_add_drivers(void)
{
    for (size_t i = 0; i < roots.drivers.count; i++)
        search_add_root(roots.drivers.items[i], (struct origin){0, HOLDER_NONE, NO_API});
}
