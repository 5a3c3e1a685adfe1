#include "stacks/java/frames.h"

#include "linker/image.h"
#include "stacks/java/hotspot.h"

#include <string.h>

/*
 * A JavaVM or a jvmtiEnv points at its table of functions. Each function takes that object as its
 * first argument, and returns 0 or an error.
 */
typedef void *const *const *interface;
#define FUNCTION(object, slot, ...) ((int32_t(*)(interface, __VA_ARGS__))(*(object))[slot])

static interface machine, tool;

static interface find_machine(void)
{
    static PER_PROCESS uint8_t lock;
    static bool is_unknown_kind;
    const struct image *image = image_of_machine();
    if (!image || LOAD(machine) || LOAD(is_unknown_kind))
        return image ? LOAD(machine) : NULL;
    int32_t (*list)(interface *, int32_t, int32_t *) =
        elf_find_function(&image->elf, "JNI_GetCreatedJavaVMs");
    interface found = NULL;
    int32_t count = 0;
    if (!list || list(&found, 1, &count) || !count)
        return NULL;
    lock_take(&lock);
    if (!machine && hotspot_learn(&image->elf))
        STORE(machine, found);
    STORE(is_unknown_kind, !machine);
    lock_drop(&lock);
    return LOAD(machine);
}

/* The JVM may block, so no lock is held here. Threads that race each make a JVMTI environment. */
static bool open_tool(interface jvm)
{
    static const uint32_t wanted[JAVA_CAPABILITY_WORDS] = {JAVA_CAN_GET_FILES | JAVA_CAN_GET_LINES};
    interface opened = NULL;
    if (FUNCTION(jvm, JAVA_GET_ENV, interface *, int32_t)(jvm, &opened, JAVA_TOOL_VERSION))
        return false;
    FUNCTION(opened, JAVA_ADD_CAPABILITIES, const uint32_t *)(opened, wanted);
    STORE(tool, opened);
    return true;
}

size_t java_walk(struct java_frame *frames, size_t capacity)
{
    /* A signal handler may have interrupted the recorder, even inside a call to the JVM. */
    interface jvm = recording_depth > 1 || tables_locked ? NULL : find_machine();
    void *environment = NULL;
    /* This fails on a thread that is not Java's, and once the JVM has been destroyed. */
    if (!jvm ||
        FUNCTION(jvm, JAVA_GET_ENV, void **, int32_t)(jvm, &environment, JAVA_JNI_VERSION) ||
        !hotspot_can_be_called(environment) || (!LOAD(tool) && !open_tool(jvm)))
        return 0;
    interface own = LOAD(tool);
    int32_t count = 0;
    int32_t error =
        FUNCTION(own, JAVA_GET_STACK_TRACE, void *, int32_t, int32_t, struct java_frame *,
                 int32_t *)(own, NULL, 0, (int32_t)capacity, frames, &count);
    return error ? 0 : (size_t)count;
}

/* These return NULL where the JVM has no answer. */
static void *ask(enum java_slot slot, void *about)
{
    interface own = LOAD(tool);
    void *answer = NULL;
    return FUNCTION(own, slot, void *, void **)(own, about, &answer) ? NULL : answer;
}

static char *ask_class_signature(void *class)
{
    interface own = LOAD(tool);
    char *text = NULL;
    return FUNCTION(own, JAVA_GET_CLASS_SIGNATURE, void *, char **, char **)(own, class, &text,
                                                                             NULL)
               ? NULL
               : text;
}

static char *ask_method_name(void *method)
{
    interface own = LOAD(tool);
    char *text = NULL;
    return FUNCTION(own, JAVA_GET_METHOD_NAME, void *, char **, char **, char **)(own, method,
                                                                                  &text, NULL, NULL)
               ? NULL
               : text;
}

static void give_back(void *answer)
{
    interface own = LOAD(tool);
    if (answer)
        FUNCTION(own, JAVA_DEALLOCATE, void *)(own, answer);
}

static uint32_t line_of(const struct java_frame *frame)
{
    interface own = LOAD(tool);
    struct java_line_start *starts = NULL, best = {-1, 0};
    int32_t count = 0;
    if (FUNCTION(own, JAVA_GET_LINE_NUMBER_TABLE, void *, int32_t *,
                 struct java_line_start **)(own, frame->method, &count, &starts))
        return 0;
    for (int32_t i = 0; i < count; i++)
        if (starts[i].location <= frame->location && starts[i].location > best.location)
            best = starts[i];
    give_back(starts);
    return (uint32_t)best.line;
}

/* class_name has the form "org/example/Scene$Layer", and is overwritten. */
static void write_names(struct java_line *line, char *class_name, const char *method,
                        const char *file)
{
    struct writer function = WRITER(line->function), path = WRITER(line->file);
    write_text(&function, class_name);
    for (char *slash = line->function; (slash = strchr(slash, '/'));)
        *slash = '.';
    write_text(&function, ".");
    write_text(&function, method);
    if (file) {
        char *last_slash = strrchr(class_name, '/');
        *(last_slash ? last_slash + 1 : class_name) = '\0';
        write_text(&path, class_name);
        write_text(&path, file);
    }
}

/*
 * The JNI references to the class and its loader are freed when the native method returns. Deleting
 * them here would take a JNI call, which is not allowed in a critical region.
 */
bool java_describe(const struct java_frame *frame, struct java_line *line)
{
    void *class = ask(JAVA_GET_METHOD_DECLARING_CLASS, frame->method);
    char *signature = class ? ask_class_signature(class) : NULL,
         *method = ask_method_name(frame->method);
    /*
     * Only a hidden class, such as a lambda's, has a dot in its signature. It is left out, since
     * what follows the dot differs in each run.
     */
    bool is_shown = signature && method && !strchr(signature, '.');
    if (is_shown) {
        char *file = ask(JAVA_GET_SOURCE_FILE_NAME, class);
        memset(line, 0, sizeof *line);
        signature[strlen(signature) - 1] = '\0';
        write_names(line, signature + 1, method, file);
        line->line = line_of(frame);
        line->is_of_platform = !ask(JAVA_GET_CLASS_LOADER, class);
        give_back(file);
    }
    give_back(signature);
    give_back(method);
    return is_shown;
}
