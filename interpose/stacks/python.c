#include "stacks/python.h"

#include "ledger/notes.h"

#include <string.h>

static const struct python_layout layouts[] = {
    {"3.10.", {-1, 24}, {24, 32, 96, -1, -1}, {104, 112, 40, 120, -1}, {48, 72}},
    {"3.11.", {56, 8}, {48, 32, 56, 68, -1}, {112, 128, 72, 136, 184}, {48, 72}},
    {"3.12.", {56, 0}, {8, 0, 56, -1, 70}, {112, 128, 68, 136, 192}, {40, 56}},
    {"3.13.", {-1, 72}, {8, 0, 56, -1, 70}, {112, 128, 68, 136, 200}, {40, 56}},
    {"3.14.", {-1, 72}, {8, 0, 56, -1, 74}, {112, 128, 68, 136, 208}, {40, 56}},
    {"3.15.", {-1, 72}, {8, 0, 56, -1, 74}, {112, 128, 68, 136, 208}, {40, 56}},
};

enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    TEXT_HASH = 24,
    TEXT_STATE = 32,
    TEXT_IS_COMPACT = 1 << 5,
    TEXT_IS_ASCII = 1 << 6,
    OWNED_BY_C_STACK = 3, /* or any higher value */
    REFERENCE_TAGS = 3,   /* from 3.14, in the low bits of a frame's pointer to its code */
};

static struct {
    const struct image *image;
    const struct python_layout *layout;
    const void *code_type;
    void *(*own_thread)(void);
    int (*is_finalizing)(void);
    int (*line_of)(const void *code, int offset);
} python;
static PER_PROCESS uint8_t lock;

#define FIELD(type, object, offset) \
    (*(type const *)((const char *)(object) + (offset))) /* NOLINT */

static void learn(const struct elf_image *elf)
{
    const char *(*get_version)(void) = elf_find_function(elf, "Py_GetVersion");
    const ElfW(Sym) *number = elf_find_symbol(elf, "Py_Version"),
                    *code_type = elf_find_symbol(elf, "PyCode_Type");
    char version[sizeof "3.10."] = "";
    struct writer writer = WRITER(version);
    for (unsigned byte = 3; number && byte >= 2; byte--) {
        write_number(&writer, FIELD(uint8_t, elf->bias, number->st_value + byte), 10);
        write_text(&writer, ".");
    }
    if (!number && get_version)
        write_text(&writer, get_version());
    python.own_thread = elf_find_function(elf, "PyGILState_GetThisThreadState");
    python.line_of = elf_find_function(elf, "PyCode_Addr2Line");
    python.is_finalizing = elf_find_function(elf, "Py_IsFinalizing");
    if (!python.is_finalizing)
        python.is_finalizing = elf_find_function(elf, "_Py_IsFinalizing");
    python.code_type = code_type ? (const void *)(elf->bias + code_type->st_value) : NULL;

    /* Free-threaded and debugging builds lay their objects out differently. */
    bool is_usual = python.own_thread && python.line_of && python.is_finalizing && code_type &&
                    !elf_find_symbol(elf, "_Py_MergeZeroLocalRefcount") &&
                    !elf_find_symbol(elf, "_Py_RefTotal");
    for (size_t i = 0; is_usual && i < COUNT_OF(layouts); i++)
        if (strcmp(layouts[i].version, version) == 0)
            python.layout = &layouts[i];
}

bool python_attach(const struct image *image)
{
    if (!LOAD(python.image)) {
        lock_take(&lock);
        if (!python.image) {
            learn(&image->elf);
            STORE(python.image, image);
        }
        lock_drop(&lock);
    }
    bool is_readable = python.image == image && python.layout;
    if (!is_readable)
        notes_add(NOTE_INTERPRETER,
                  "this Python, which is not a usual build of CPython 3.10 to 3.15,");
    return is_readable;
}

bool python_is_attached(void)
{
    const struct image *image = LOAD(python.image);
    return image && python.layout && !LOAD(image->unloaded);
}

struct python_interpreter python_interpreter(void)
{
    if (!python_is_attached() || python.is_finalizing())
        return (struct python_interpreter){0};
    /* Each of these two functions only reads one field, and takes no lock. */
    const struct elf_image *elf = &python.image->elf;
    void *(*get_main)(void) = elf_find_function(elf, "PyInterpreterState_Main");
    void *(*get_first_thread)(void *) = elf_find_function(elf, "PyInterpreterState_ThreadHead");
    void *state = get_main && get_first_thread ? get_main() : NULL;
    return (struct python_interpreter){elf, python.layout, (uintptr_t)state,
                                       state ? (uintptr_t)get_first_thread(state) : 0};
}

size_t python_walk(struct python_frame *frames, size_t capacity, bool is_exiting)
{
    const struct python_layout *layout = python.layout;
    /* The thread that shuts Python down frees the frames of the others. */
    const void *at = python.is_finalizing() && !is_exiting ? NULL : python.own_thread();
    if (at && layout->thread.c_frame >= 0)
        at = FIELD(void *, at, layout->thread.c_frame);
    size_t count = 0;
    for (at = at ? FIELD(void *, at, layout->thread.frame) : NULL; at && count < capacity;
         at = FIELD(void *, at, layout->frame.previous)) {
        if (layout->frame.owner >= 0 && FIELD(char, at, layout->frame.owner) >= OWNED_BY_C_STACK) {
            if (count)
                frames[count - 1].is_entry = true;
            continue;
        }
        const char *code =
            (const char *)(FIELD(uintptr_t, at, layout->frame.code) & ~(uintptr_t)REFERENCE_TAGS);
        if (!code || FIELD(void *, code, OBJECT_TYPE) != python.code_type)
            continue;
        bool has_own_native_frame = layout->code.instructions < 0;
        frames[count++] = (struct python_frame){
            code,
            has_own_native_frame ? 2 * FIELD(int, at, layout->frame.instruction)
                                 : (int)(FIELD(char *, at, layout->frame.instruction) - code -
                                         layout->code.instructions),
            has_own_native_frame ||
                (layout->frame.is_entry >= 0 && FIELD(bool, at, layout->frame.is_entry))};
    }
    return count;
}

uint64_t python_identify(const struct python_frame *frame)
{
    const struct python_layout *layout = python.layout;
    const void *file = FIELD(void *, frame->code, layout->code.file),
               *name = FIELD(void *, frame->code, layout->code.name);
    const void *lines = FIELD(void *, frame->code, layout->code.line_table);
    uint64_t place = (uint64_t)FIELD(uint32_t, frame->code, layout->code.first_line) << 32 |
                     ((uint32_t)frame->offset + frame->is_entry);
    return mix(mix((uintptr_t)frame->code ^ FIELD(uint64_t, file, TEXT_HASH)) ^ place) +
           mix((uintptr_t)file * 3 + (uintptr_t)name * 5 + (uintptr_t)lines * 7 +
               FIELD(uint64_t, name, TEXT_HASH) + (FIELD(uint64_t, lines, OBJECT_LENGTH) << 48));
}

static void copy_as_utf8(char *out, size_t size, const void *text)
{
    uint32_t state = FIELD(uint32_t, text, TEXT_STATE), width = state >> 2 & 7;
    size_t length = state & TEXT_IS_COMPACT ? FIELD(size_t, text, OBJECT_LENGTH) : 0;
    const char *data = (const char *)text + (state & TEXT_IS_ASCII ? python.layout->text.ascii
                                                                   : python.layout->text.wide);
    for (const char *end = out + size - 5; length-- && out < end && width <= 4; data += width) {
        uint32_t character = 0;
        memcpy(&character, data, width);
        /* Python keeps the undecodable bytes of a file name as surrogates. */
        if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
            *out++ = (char)character;
            continue;
        }
        unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
        *out++ = (char)(0xff80U >> more | character >> 6 * more);
        while (more--)
            *out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    }
    *out = '\0';
}

void python_describe(const struct python_frame *frame, struct script_line *line)
{
    copy_as_utf8(line->function, sizeof line->function,
                 FIELD(void *, frame->code, python.layout->code.name));
    copy_as_utf8(line->file, sizeof line->file,
                 FIELD(void *, frame->code, python.layout->code.file));
    int number = python.line_of(frame->code, frame->offset);
    line->line = number > 0 ? (uint32_t)number : 0;
}
