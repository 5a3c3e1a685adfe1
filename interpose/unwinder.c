#include "unwinder.h"

#include "image.h"
#include "loader.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

enum {
    FRAME_POINTER_COLUMN = BY_MACHINE(6, 29)
};

/*
 * Linked in, libunwind would export _Unwind_* to the whole process and take over its C++
 * exceptions, and libgcc would be loaded into programs that never make a call.
 */
static int (*libunwind_backtrace)(void **addresses, int capacity);
static __typeof__(_Unwind_Backtrace) *libgcc_backtrace;
static __typeof__(_Unwind_GetIPInfo) *libgcc_address;
static __typeof__(_Unwind_GetCFA) *libgcc_stack_pointer;
static __typeof__(_Unwind_GetGR) *libgcc_register;

static int open_no_pipe(int descriptors[2], int flags)
{
    (void)flags;
    descriptors[0] = descriptors[1] = -1;
    return 0;
}

static long probe_in_place_of_write(long number, long first, long second, long third, long fourth,
                                    long fifth, long sixth)
{
    if (number != SYS_write || (int)first != -1)
        return syscall(number, first, second, third, fourth, fifth, sixth);
    /* Wakes and moves no waiter, but has the kernel read the word. */
    uint32_t unused;
    bool unreadable =
        syscall(SYS_futex, second & ~3L, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0) < 0 &&
        errno == EFAULT;
    errno = unreadable ? EFAULT : 0;
    return unreadable ? -1 : 1;
}

/*
 * libunwind tests doubtful addresses by writing them to a pipe that it keeps open. That would shift
 * the program's descriptor numbers, and once the program had closed and reused them, libunwind
 * would read and write its files.
 */
static void take_pipe_away(const struct elf_image *image, const struct elf_import *import)
{
    if (strcmp(import->name, "pipe2") == 0 || strcmp(import->name, "pipe") == 0)
        elf_rebind(image, import->slot, (void *)open_no_pipe);
    else if (strcmp(import->name, "syscall") == 0)
        elf_rebind(image, import->slot, (void *)probe_in_place_of_write);
}

/* valgrind would report our probing of addresses, and our searching of frames, as the program's. */
static bool is_under_valgrind(void)
{
    return loader_has_image("vgpreload_core");
}

/* libunwind cleans up after a thread later than ThreadSanitizer does, which then crashes. */
extern void __tsan_init(void) __attribute__((weak));

static void load_libunwind(void)
{
    static const char name[] = "libunwind.so.8";
    static uint8_t claimed;
    struct elf_image image;
    /* A copy that the program uses is not ours to change. */
    if (__atomic_exchange_n(&claimed, 1, __ATOMIC_SEQ_CST) || is_under_valgrind() || __tsan_init ||
        loader_has_image(name) || !loader_open_private(name, &image))
        return;
    elf_visit_imports(&image, true, take_pipe_away);
    STORE(libunwind_backtrace, elf_find_function(&image, "unw_backtrace"));
}

static void load_libgcc(void)
{
    struct elf_image image;
    if (LOAD(libgcc_backtrace) || !loader_open_private("libgcc_s.so.1", &image))
        return;
    STORE(libgcc_address, elf_find_function(&image, "_Unwind_GetIPInfo"));
    STORE(libgcc_stack_pointer, elf_find_function(&image, "_Unwind_GetCFA"));
    STORE(libgcc_register, elf_find_function(&image, "_Unwind_GetGR"));
    STORE(libgcc_backtrace, elf_find_function(&image, "_Unwind_Backtrace"));
}

bool unwinder_load(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    load_libgcc();
    load_libunwind();
    pthread_setcancelstate(cancel_state, NULL);
    return LOAD(libgcc_backtrace) || LOAD(libunwind_backtrace);
}

struct walk {
    unwinder_visitor *visit;
    void *data;
    bool with_registers;
};

static _Unwind_Reason_Code visit_context(struct _Unwind_Context *context, void *data)
{
    const struct walk *walk = data;
    int interrupted = 0;
    struct unwound_frame frame = {.address = LOAD(libgcc_address)(context, &interrupted)};
    frame.interrupted = interrupted;
    if (walk->with_registers) {
        frame.stack_pointer = LOAD(libgcc_stack_pointer)(context);
        if (frame.address)
            frame.frame_pointer = LOAD(libgcc_register)(context, FRAME_POINTER_COLUMN);
    }
    return walk->visit(&frame, walk->data) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void walk_with_libgcc(struct walk walk)
{
    if (LOAD(libgcc_backtrace))
        LOAD(libgcc_backtrace)(visit_context, &walk);
}

void unwinder_walk(unwinder_visitor *visit, void *data)
{
    if (!is_under_valgrind())
        walk_with_libgcc((struct walk){visit, data, true});
}

struct collection {
    uintptr_t *addresses;
    size_t count;
    size_t capacity;
};

static bool collect_address(const struct unwound_frame *frame, void *data)
{
    struct collection *collection = data;
    if (frame->address)
        collection->addresses[collection->count++] = frame->address;
    return frame->address && collection->count < collection->capacity;
}

size_t unwinder_backtrace(uintptr_t *addresses, size_t capacity)
{
    /* libunwind's cache of frame shapes cannot be flushed, so an unload ends its use. */
    int (*backtrace)(void **, int) = LOAD(libunwind_backtrace);
    if (backtrace && !LOAD(image_unloads)) {
        int count = backtrace((void **)addresses, (int)capacity);
        return count > 0 ? (size_t)count : 0;
    }
    struct collection collection = {addresses, 0, capacity};
    walk_with_libgcc((struct walk){collect_address, &collection, false});
    return collection.count;
}
