#include "stacks/libunwind/copy.h"

#include "base/words.h"
#include "stacks/libunwind/other_stack.h"
#include "stacks/libunwind/private_library.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __aarch64__
#define MACHINE "aarch64"
#else
#define MACHINE "x86_64"
#endif
#define FILE_NAME "libunwind-" MACHINE ".so.8"

enum {
    MOST_COPIES = 256,
    STACK_SIZE = 256 << 10,
    CACHE_FOR_ALL_THREADS = 1,
};

struct home {
    _Alignas(16) char stack[STACK_SIZE];
    struct libunwind_copy copy;
    struct unwound_stack room;
    void *escape[5];
    uint8_t lock; /* never contended; it is taken only to block signals */
};

static struct place {
    uint8_t is_taken; /* stays set for ever if a fork or a failure cut its walk off */
    struct home *home;
} places[MOST_COPIES];

static bool has_opened, is_absent;
static THREAD_LOCAL struct home *running;

/* Abandons the walk. libunwind gets this in place of abort, and of any import not listed below. */
static void give_up(void)
{
    __builtin_longjmp(running->escape, 1);
}

static int do_nothing(void)
{
    return 0;
}

static int refuse(void)
{
    return -1;
}

/*
 * Stand-ins for memcpy and memset. A sanitizer intercepts the real ones, and could not tell that
 * threads take turns with a copy.
 */
static void *copy_bytes(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

static void *fill_bytes(void *to, int value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)value;
    return to;
}

static void *allocate_array(size_t count, size_t size)
{
    return memory_keep(count * size);
}

static void *map_memory(void *address, size_t size)
{
    void *memory = address ? NULL : memory_keep(size);
    return memory ? memory : MAP_FAILED;
}

static long call_kernel(long number, void *address, size_t size)
{
    return number == SYS_mmap ? (long)map_memory(address, size) : -1;
}

static void *import(const char *name)
{
    static const uintptr_t stack_guard = 0x5afe57ac4c0de00;
    static const struct {
        const char *name;
        const void *address;
    } imports[] = {
        {"memcpy", copy_bytes},
        {"memset", fill_bytes},
        {"malloc", memory_keep},
        {"calloc", allocate_array},
        {"mmap", map_memory},
        {"mmap64", map_memory},
        {"syscall", call_kernel},
        {"getpagesize", getpagesize},
        {"sysconf", sysconf},
        {"__errno_location", __errno_location},
        {"__stack_chk_guard", &stack_guard},
        /* Signals are blocked already, and no other thread has this copy. */
        {"sigfillset", do_nothing},
        {"sigprocmask", do_nothing},
        {"pthread_sigmask", do_nothing},
        {"pthread_mutex_init", do_nothing},
        {"pthread_mutex_lock", do_nothing},
        {"pthread_mutex_unlock", do_nothing},
        /*
         * libunwind prepares a pipe for testing addresses, but leaves the tests to access_memory.
         */
        {"pipe2", refuse},
        {"mincore", do_nothing},
    };
    for (size_t i = 0; i < COUNT_OF(imports); i++)
        if (compare_text(imports[i].name, name) == 0)
            return (void *)imports[i].address;
    return (void *)give_up;
}

static bool open_bundled(struct elf_image *image)
{
    char path[4096];
    struct writer writer = WRITER(path);
    write_text(&writer, elf_own_path());
    /* A relative path may lead elsewhere by now. */
    if (path[0] != '/')
        return false;
    writer.at = strrchr(path, '/');
    write_text(&writer, "/refaudit/" FILE_NAME);
    return writer.at < writer.end && private_library_open(path, import, image);
}

static bool open_installed(struct elf_image *image)
{
    static const char *const paths[] = {"/usr/lib/" MACHINE "-linux-gnu/" FILE_NAME,
                                        "/usr/lib64/" FILE_NAME, "/usr/lib/" FILE_NAME};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (private_library_open(paths[i], import, image))
            return true;
    return false;
}

static void *require(const struct elf_image *image, const char *name)
{
    const ElfW(Sym) *symbol = elf_find_symbol(image, name);
    if (!symbol)
        give_up();
    return (void *)(image->bias + symbol->st_value);
}

static void open_copy(struct libunwind_copy *copy, const struct unw_accessors *accessors)
{
    struct elf_image image;
    if (!open_bundled(&image) && !open_installed(&image))
        give_up();
#define FUNCTION(name) require(&image, "_U" MACHINE "_" name)
    void *(*create_space)(const struct unw_accessors *, int) = FUNCTION("create_addr_space");
    int (*set_caching)(void *, int) = FUNCTION("set_caching_policy");
    copy->init_remote = FUNCTION("init_remote");
    copy->step = FUNCTION("step");
    copy->get_reg = FUNCTION("get_reg");
    copy->is_signal_frame = FUNCTION("is_signal_frame");
    copy->flush_cache = FUNCTION("flush_cache");
    copy->search_table = FUNCTION("dwarf_search_unwind_table");
    if (!(copy->space = create_space(accessors, 0)))
        give_up();
    set_caching(copy->space, CACHE_FOR_ALL_THREADS);
}

struct job {
    const struct unw_accessors *accessors;
    libunwind_work *work;
    void *data;
    bool is_done;
};

static NOINLINE void do_job(struct job *job)
{
    struct home *home = running;
    if (!home->copy.space)
        open_copy(&home->copy, job->accessors);
    job->work(&home->copy, &home->room, job->data);
    job->is_done = true;
}

/* Uses the builtin, since sanitizers intercept the C library's setjmp to track the program's. */
static void try_job(void *job)
{
    if (!__builtin_setjmp(running->escape))
        do_job(job);
}

/*
 * A walk leaves copies of registers here, which may hold handles. So this uses memory_keep, whose
 * memory the search for holders skips.
 */
static struct home *new_home(void)
{
    struct home *home = memory_keep(sizeof *home);
    if (home)
        mprotect(home->stack, (size_t)getpagesize(), PROT_NONE);
    return home;
}

bool libunwind_copy_run(const struct unw_accessors *accessors, libunwind_work *work, void *data)
{
    struct place *place = places;
    while (LOAD(place->is_taken) || !record_try_lock(&place->is_taken))
        if (++place == places + MOST_COPIES)
            return false;
    int saved_errno = errno;
    struct job job = {accessors, work, data, false};
    if (place->home || (place->home = new_home())) {
        lock_take(&place->home->lock);
        running = place->home;
        other_stack_call(&job, try_job, place->home->stack + STACK_SIZE);
        lock_drop(&place->home->lock);
    }
    if (job.is_done) {
        if (!LOAD(has_opened))
            STORE(has_opened, true);
        record_unlock(&place->is_taken);
    } else if (!LOAD(has_opened)) {
        STORE(is_absent, true);
    }
    errno = saved_errno;
    return job.is_done;
}

bool libunwind_is_absent(void)
{
    return LOAD(is_absent);
}
