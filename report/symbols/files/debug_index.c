#include "symbols/files/debug_index.h"

#include "base/memory.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * The files found so far. They are on the heap, since `top` empties the pool at each refresh. An
 * entry without an id marks a folder that has been read.
 */
static struct entry {
    char *path;
    char *id;
    struct entry *next;
} * entries;

static const char *in_hexadecimal(const uint8_t *id, size_t size)
{
    const char *text = "";
    for (size_t i = 0; i < size && i < sizeof((struct ledger_module *)NULL)->build_id; i++)
        text = pool_format("%s%02x", text, id[i]);
    return text;
}

const char *debug_index_id(const struct ledger_module *module)
{
    return in_hexadecimal(module->build_id, module->build_id_size);
}

static void add_entry(const char *path, const char *id)
{
    struct entry *entry = allocate(1, sizeof *entry);
    *entry = (struct entry){copy_text(path), id ? copy_text(id) : NULL, entries};
    entries = entry;
}

static void add_file(const char *path)
{
    struct stat status;
    int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                         ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                         : -1;
    if (descriptor < 0)
        return;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const void *id;
    ssize_t size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    if (size > 0)
        add_entry(path, in_hexadecimal(id, (size_t)size));
    elf_end(elf);
    close(descriptor);
}

static void read_once(const char *folder)
{
    for (const struct entry *entry = entries; entry; entry = entry->next)
        if (!entry->id && text_equal(entry->path, folder))
            return;
    add_entry(folder, NULL);
    FTS *walk = fts_open((char *[]){pool_text(folder), NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return;
    for (FTSENT *file; (file = fts_read(walk));)
        if (file->fts_info == FTS_F || file->fts_info == FTS_SL)
            add_file(file->fts_path);
    fts_close(walk);
}

const char *debug_index_find(const char *folder, const struct ledger_module *module, size_t nth)
{
    if (!module->build_id_size)
        return NULL;
    read_once(folder);
    const char *id = debug_index_id(module);
    for (const struct entry *entry = entries; entry; entry = entry->next)
        if (text_equal(entry->id, id) && !nth--)
            return entry->path;
    return NULL;
}
