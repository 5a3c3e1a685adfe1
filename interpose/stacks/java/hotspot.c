#include "stacks/java/hotspot.h"

#include "base/base.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    /* HotSpot itself leaves native code about 100 KiB, of which its guard pages are a part. */
    LEAST_FREE_STACK = 128 << 10,
};

/*
 * The names of the variables that describe one of HotSpot's tables: where its rows are, how far
 * apart they lie, and the offset of each column in a row.
 */
struct table {
    const char *rows, *stride, *owner, *name, *value;
};

static const struct table fields = {
    "gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride", "gHotSpotVMStructEntryTypeNameOffset",
    "gHotSpotVMStructEntryFieldNameOffset", "gHotSpotVMStructEntryOffsetOffset"};
static const struct table types = {"gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride", NULL,
                                   "gHotSpotVMTypeEntryTypeNameOffset",
                                   "gHotSpotVMTypeEntrySizeOffset"};
static const struct table constants = {
    "gHotSpotVMIntConstants", "gHotSpotVMIntConstantEntryArrayStride", NULL,
    "gHotSpotVMIntConstantEntryNameOffset", "gHotSpotVMIntConstantEntryValueOffset"};

static struct {
    int32_t thread_size, state, stack_base, stack_size, system_thread, thread_id, in_native;
} layout;

/*
 * The offset of the JNIEnv in HotSpot's record of a thread. A forked child forgets it and fails to
 * find it again, so the child never calls the JVM.
 */
static PER_PROCESS uintptr_t environment_offset;

#define FIELD(type, object, offset) (*(type const *)((object) + (uintptr_t)(offset))) /* NOLINT */

static uintptr_t variable(const struct elf_image *jvm, const char *name)
{
    const ElfW(Sym) *symbol = name ? elf_find_symbol(jvm, name) : NULL;
    return symbol ? FIELD(uintptr_t, jvm->bias, symbol->st_value) : 0;
}

/* Returns -1 if there is no such row. */
static int32_t look_up(const struct elf_image *jvm, const struct table *table, const char *owner,
                       const char *name)
{
    uintptr_t stride = variable(jvm, table->stride), owner_at = variable(jvm, table->owner),
              name_at = variable(jvm, table->name);
    for (uintptr_t row = variable(jvm, table->rows); row && stride && FIELD(char *, row, name_at);
         row += stride)
        if (!strcmp(FIELD(char *, row, name_at), name) &&
            (!owner || !strcmp(FIELD(char *, row, owner_at), owner)))
            return FIELD(int32_t, row, variable(jvm, table->value));
    return -1;
}

/* Releases differ in which of the two classes they list a field under. */
static int32_t thread_field(const struct elf_image *jvm, const char *name)
{
    int32_t offset = look_up(jvm, &fields, "JavaThread", name);
    return offset >= 0 ? offset : look_up(jvm, &fields, "Thread", name);
}

bool hotspot_learn(const struct elf_image *jvm)
{
    layout.thread_size = look_up(jvm, &types, NULL, "JavaThread");
    layout.state = thread_field(jvm, "_thread_state");
    layout.stack_base = thread_field(jvm, "_stack_base");
    layout.stack_size = thread_field(jvm, "_stack_size");
    layout.system_thread = thread_field(jvm, "_osthread");
    layout.thread_id = look_up(jvm, &fields, "OSThread", "_thread_id");
    layout.in_native = look_up(jvm, &constants, NULL, "_thread_in_native");
    return (layout.thread_size | layout.state | layout.stack_base | layout.stack_size |
            layout.system_thread | layout.thread_id | layout.in_native) >= 0;
}

/* A signal handler or a fiber may be on another stack, which the JVM could not walk. */
static bool has_room_on_own_stack(uintptr_t thread)
{
    uintptr_t used = FIELD(uintptr_t, thread, layout.stack_base) -
                     (uintptr_t)__builtin_frame_address(0),
              size = FIELD(size_t, thread, layout.stack_size);
    return used < size && size - used >= LEAST_FREE_STACK;
}

/*
 * HotSpot keeps the thread's record under a pthread key. In a forked child that record still has
 * the parent's thread id, so it does not match.
 */
static uintptr_t find_environment_offset(uintptr_t environment)
{
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
        uintptr_t thread = (uintptr_t)pthread_getspecific(key), offset = environment - thread;
        if (!offset || offset >= (uintptr_t)layout.thread_size || !has_room_on_own_stack(thread))
            continue;
        uintptr_t id_at =
            FIELD(uintptr_t, thread, layout.system_thread) + (uintptr_t)layout.thread_id;
        if (memory_is_readable(id_at) && FIELD(pid_t, id_at, 0) == gettid())
            return offset;
    }
    return 0;
}

bool hotspot_can_be_called(const void *environment)
{
    uintptr_t offset = LOAD(environment_offset);
    if (!offset && (offset = find_environment_offset((uintptr_t)environment)))
        STORE(environment_offset, offset);
    uintptr_t thread = (uintptr_t)environment - offset;
    /*
     * In a foreign call that is linked as critical, the JVM thinks that the thread still runs Java.
     */
    return offset && FIELD(int32_t, thread, layout.state) == layout.in_native &&
           has_room_on_own_stack(thread);
}
