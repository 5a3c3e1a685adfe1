#include "linker/link_map.h"

#include "base/base.h"
#include "linker/elf_image.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

static const pthread_mutex_t *list_lock;
static bool was_taken_at_fork;

struct lock_search {
    const char *start;
    size_t size;
    const pthread_mutex_t *found;
};

static int find_mutex_taken_twice(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size;
    struct lock_search *search = data;
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= search->size; at += sizeof(void *)) {
        const pthread_mutex_t *mutex = (const pthread_mutex_t *)(search->start + at);
        if (mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__count == 2 &&
            mutex->__data.__owner == gettid())
            search->found = mutex;
    }
    return 1;
}

/*
 * The lock's place in the dynamic linker's data differs between releases. So two nested calls of
 * dl_iterate_phdr take it, and the inner one looks for a mutex that this thread holds twice.
 */
static int search_dynamic_linker(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    if (info->dlpi_addr != _r_debug.r_ldbase)
        return 0;
    struct elf_image image = elf_from_info(info);
    const ElfW(Sym) *symbol = elf_find_symbol(&image, "_rtld_global");
    if (symbol)
        *(struct lock_search *)data = (struct lock_search){
            (const char *)image.bias + symbol->st_value, symbol->st_size, NULL};
    return dl_iterate_phdr(find_mutex_taken_twice, data);
}

void link_map_find_lock(void)
{
    struct lock_search search = {0};
    dl_iterate_phdr(search_dynamic_linker, &search);
    STORE(list_lock, search.found);
}

void link_map_after_fork(void)
{
    was_taken_at_fork = list_lock && list_lock->__data.__lock;
}

static bool lock_is_abandoned(void)
{
    const pthread_mutex_t *lock = LOAD(list_lock);
    if (!lock || !LOAD(lock->__data.__lock))
        return false;
    /* A child can be made without running fork's handlers, so also test that the owner exists. */
    int owner = LOAD(lock->__data.__owner), saved_errno = errno;
    bool is_gone = owner && syscall(SYS_tgkill, getpid(), owner, 0) != 0 && errno == ESRCH;
    errno = saved_errno;
    return was_taken_at_fork || (is_gone && LOAD(lock->__data.__owner) == owner);
}

/* The thread that had the lock may have unmapped an object, and not yet taken it off the list. */
static bool describe(const struct link_map *map, struct dl_phdr_info *info)
{
    *info = (struct dl_phdr_info){.dlpi_addr = map->l_addr, .dlpi_name = map->l_name};
    if (!map->l_prev) {
        info->dlpi_phdr = (const ElfW(Phdr) *)getauxval(AT_PHDR);
        info->dlpi_phnum = (ElfW(Half))getauxval(AT_PHNUM);
        return true;
    }
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)map->l_addr;
    if (!memory_is_readable(map->l_addr) || !memory_is_readable((uintptr_t)map->l_ld) ||
        header->e_ident[EI_MAG0] != ELFMAG0 || header->e_ident[EI_MAG1] != ELFMAG1 ||
        !memory_is_readable(map->l_addr + header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr))))
        return false;
    info->dlpi_phdr = (const ElfW(Phdr) *)(map->l_addr + header->e_phoff);
    info->dlpi_phnum = header->e_phnum;
    return elf_from_info(info).dynamic == map->l_ld;
}

/* Nobody can take the lock any more, so the list cannot change. */
static NOINLINE int visit_frozen_list(link_map_visitor *visit, void *data)
{
    int result = 0;
    struct dl_phdr_info info;
    for (const struct link_map *map = _r_debug.r_map; map && !result; map = map->l_next)
        if (describe(map, &info))
            result = visit(&info, sizeof info, data);
    return result;
}

/* A signal handler has interrupted this thread's dlopen or dlclose in the middle of a change. */
static bool is_being_changed_here(void)
{
    const pthread_mutex_t *lock = LOAD(list_lock);
    return lock && _r_debug.r_state != RT_CONSISTENT && LOAD(lock->__data.__owner) == gettid();
}

/*
 * For a few instructions, a thread holds the lock without being recorded as its owner. Another
 * thread soon gets past them. But if a signal handler has interrupted this thread there, the thread
 * would wait for itself for ever.
 */
static bool is_half_taken_here(void)
{
    const pthread_mutex_t *lock = LOAD(list_lock);
    for (unsigned tries = 0; lock && LOAD(lock->__data.__lock); tries++) {
        int owner = LOAD(lock->__data.__owner);
        if (owner)
            return !LOAD(lock->__data.__count) && owner == gettid();
        if (!lock_back_off(tries))
            return true;
    }
    return false;
}

int link_map_visit(link_map_visitor *visit, void *data)
{
    return lock_is_abandoned() || is_being_changed_here() || is_half_taken_here()
               ? visit_frozen_list(visit, data)
               : dl_iterate_phdr(visit, data);
}

/* The lock that dlopen holds from start to end lies just before the list's, in every release. */
static bool is_other_thread_loading(void)
{
    const pthread_mutex_t *lock = LOAD(list_lock);
    return lock && LOAD(lock[-1].__data.__lock) && LOAD(lock[-1].__data.__owner) != gettid();
}

NOINLINE struct link_map *link_map_if_relocated(const struct elf_image *image)
{
    /* Since glibc 2.35 this function knows exactly the objects that are ready. */
    static int (*find_object)(uintptr_t address, void *result);
    static bool has_looked;
    if (!LOAD(has_looked)) {
        STORE(find_object, elf_find_system_function("_dl_find_object"));
        STORE(has_looked, true);
    }
    struct {
        uint64_t flags, start, end;
        struct link_map *map;
        uint64_t rest[12];
    } found;
    if (find_object)
        return find_object(image->start, &found) == 0 ? found.map : NULL;
    struct link_map *map = is_other_thread_loading() ? NULL : _r_debug.r_map;
    while (map && map->l_ld != image->dynamic)
        map = map->l_next;
    return map;
}
