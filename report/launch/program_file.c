#include "launch/program_file.h"

#include "base/text.h"
#include "model/apis.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    LONGEST_SCRIPT = 1 << 16
};

struct file {
    int descriptor;
    Elf *elf;
    const char *bytes;
    size_t size;
};

/* What is known of one file. The evidence also covers the libraries that the file needs. */
struct file_facts {
    const char *evidence;
    bool starts_commands;
    char *script;
};

static bool open_file(struct file *file, const char *path)
{
    elf_version(EV_CURRENT);
    *file = (struct file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->descriptor < 0)
        return false;
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    file->bytes = elf_rawfile(file->elf, &file->size);
    return true;
}

static void close_file(struct file *file)
{
    elf_end(file->elf);
    close(file->descriptor);
}

static bool is_file(const char *path, int access_mode)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, access_mode) == 0;
}

static const char *find_in(const char *folders, const char *name, int access_mode)
{
    char *rest = pool_text(folders ? folders : "");
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = pool_format("%s/%s", *folder ? folder : ".", name);
        if (is_file(path, access_mode))
            return path;
    }
    return NULL;
}

const char *program_find(const char *command, const char *folder)
{
    if (!strchr(command, '/'))
        return find_in(getenv("PATH"), command, X_OK);
    const char *path = *command == '/' ? command : pool_format("%s/%s", folder, command);
    return is_file(path, F_OK) ? path : NULL;
}

static text_list dynamic_texts(Elf *elf, int64_t tag)
{
    text_list texts = {0};
    GElf_Shdr header;
    GElf_Dyn entry;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
            continue;
        for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
            const char *text =
                entry.d_tag == tag ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
            if (text)
                APPEND(texts, pool_text(text));
        }
    }
    return texts;
}

static const char *elf_obstacle(Elf *elf)
{
    size_t count;
    if (elf_kind(elf) != ELF_K_ELF || elf_getphdrnum(elf, &count) != 0)
        return NULL;
    if (gelf_getclass(elf) != ELFCLASS64)
        return "is a 32-bit program";
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf, (int)i, &header) || header.p_type != PT_INTERP)
            continue;
        Elf_Data *linker =
            elf_getdata_rawchunk(elf, (int64_t)header.p_offset, header.p_filesz, ELF_T_BYTE);
        return linker && memmem(linker->d_buf, linker->d_size, "ld-musl", strlen("ld-musl"))
                   ? "is linked against musl, and refaudit needs glibc"
                   : NULL;
    }
    bool is_dynamic_linker = dynamic_texts(elf, DT_SONAME).count;
    return is_dynamic_linker ? NULL : "is statically linked, so nothing can be preloaded into it";
}

struct obstacle program_obstacle(const char *path)
{
    struct stat status;
    struct file file;
    if (!path || stat(path, &status) != 0)
        return (struct obstacle){0};
    if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
        ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
        (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0))
        return (struct obstacle){"is setuid, setgid or has file capabilities, so the dynamic "
                                 "linker ignores LD_PRELOAD",
                                 false};
    if (!open_file(&file, path))
        return (struct obstacle){0};
    const char *text = elf_obstacle(file.elf);
    close_file(&file);
    return (struct obstacle){text, text != NULL};
}

static bool mentions(const struct file *file, const char *name)
{
    const char *end = file->bytes + file->size;
    for (const char *at = file->bytes;
         at && (at = memmem(at, (size_t)(end - at), name, strlen(name)));) {
        at += strlen(name);
        if (at == end || !(isalnum((unsigned char)*at) || *at == '_'))
            return true;
    }
    return false;
}

static const char *system_library_folders(void)
{
    const char *folders = "/usr/local/lib";
    void *self = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    if (!self || dlinfo(self, RTLD_DI_SERINFOSIZE, &size) != 0)
        return folders;
    Dl_serinfo *list = memcpy(pool_allocate(1, size.dls_size), &size, sizeof size);
    const Dl_serpath *paths = list->dls_serpath;
    for (unsigned i = 0; i < size.dls_cnt && dlinfo(self, RTLD_DI_SERINFO, list) == 0; i++)
        folders = text_joined(folders, ":", paths[i].dls_name);
    return folders;
}

/*
 * The folders in which a file's libraries are sought: its own RPATH and RUNPATH, and then the
 * folders that it inherits from the file that needs it.
 */
static const char *library_folders(Elf *elf, const char *path, const char *inherited)
{
    static const int64_t tags[] = {DT_RPATH, DT_RUNPATH};
    char *real = realpath(path, NULL);
    const char *origin = dirname(pool_text(real ? real : path)), *folders = NULL;
    free(real);
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        text_list lists = dynamic_texts(elf, tags[i]);
        char *rest = lists.count ? pool_text(lists.items[0]) : NULL;
        for (const char *folder; (folder = strsep(&rest, ":"));)
            folders = text_joined(
                folders, ":",
                *folder == '$' ? pool_format("%s%s", origin, strchrnul(folder, '/')) : folder);
    }
    return text_joined(folders, ":", inherited ? inherited : system_library_folders());
}

static const char *own_evidence(const struct file *file, const char *name)
{
    static const char *const interpreters[] = {"_PyEval_EvalFrameDefault", "jl_eval_string"};
    const char *function;
    for (size_t i = 0; (function = apis_pattern(API_STARTS_WITH, i)); i++)
        if (mentions(file, function))
            return pool_format("%s names %s", name, function);
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (mentions(file, interpreters[i]))
            return pool_format("%s runs scripts, which can load any library", name);
    return NULL;
}

static const struct file_facts *facts_of(struct inquiry *inquiry, const char *path,
                                         const char *inherited)
{
    static const char *const starters[] = {"execv",       "execve",       "execvp", "execl",
                                           "posix_spawn", "posix_spawnp", "popen"};
    void **known = map_slot(&inquiry->files, hash_text(0, path), 0);
    if (*known)
        return *known;
    struct file_facts *facts = *known = pool_allocate(1, sizeof *facts);
    const char *name = text_base_name(path);
    struct file file;
    if (!open_file(&file, path)) {
        facts->evidence = pool_format("%s can no longer be read", name);
        return facts;
    }
    facts->evidence = own_evidence(&file, name);
    for (size_t i = 0; i < COUNT_OF(starters); i++)
        facts->starts_commands |= mentions(&file, starters[i]);
    /* A dynamic linker runs a program without those functions. This option identifies one. */
    facts->starts_commands |= mentions(&file, "--library-path");
    if (file.bytes && elf_kind(file.elf) == ELF_K_NONE)
        facts->script = pool_format(
            "%.*s", (int)(file.size < LONGEST_SCRIPT ? file.size : LONGEST_SCRIPT), file.bytes);
    text_list needed = dynamic_texts(file.elf, DT_NEEDED);
    const char *folders = needed.count ? library_folders(file.elf, path, inherited) : NULL;
    close_file(&file);
    for (size_t i = 0; i < needed.count && !facts->evidence; i++) {
        const char *library =
            *needed.items[i] == '/' ? needed.items[i] : find_in(folders, needed.items[i], R_OK);
        facts->evidence =
            library ? facts_of(inquiry, library, folders)->evidence
                    : pool_format("%s needs %s, which was not found", name, needed.items[i]);
    }
    return facts;
}

/*
 * Finds the file that a word of a script names. A subshell may have undone a cd, so every folder so
 * far is tried.
 */
static const char *find_word(const struct inquiry *inquiry, const char *word)
{
    const char *path = program_find(word, inquiry->folders.items[0]);
    for (size_t i = inquiry->folders.count; !path && *word != '/' && i-- > 0;)
        path = program_find(pool_format("./%s", word), inquiry->folders.items[i]);
    return path;
}

/* The shell's syntax is not parsed: any word may be a command, or a script that a command runs. */
static const char *evidence_in_words(struct inquiry *inquiry, const char *words,
                                     struct map_entry **seen)
{
    char *rest = pool_text(words);
    const char *evidence = NULL, *previous = NULL;
    for (const char *word; !evidence && (word = strsep(&rest, " \t\n;&|()<>'\"`!"));) {
        if (!*word)
            continue;
        const char *folder = inquiry->folders.items[inquiry->folders.count - 1];
        if (text_equal(previous, "cd") || text_equal(previous, "-C"))
            APPEND(inquiry->folders, *word == '/' ? word : pool_format("%s/%s", folder, word));
        previous = word;
        const char *path = find_word(inquiry, word);
        if (!path || !map_add(seen, hash_text(0, path), 0))
            continue;
        const struct file_facts *facts = facts_of(inquiry, path, NULL);
        if (access(path, X_OK) == 0)
            evidence = facts->evidence;
        if (!evidence && facts->script &&
            (text_starts_with(facts->script, "#!") || text_ends_with(path, ".sh")))
            evidence = evidence_in_words(inquiry, facts->script, seen);
    }
    return evidence;
}

const char *program_gpu_evidence(struct inquiry *inquiry, const char *path, const char *arguments)
{
    const struct file_facts *facts = facts_of(inquiry, path, NULL);
    struct map_entry *seen = NULL;
    const char *evidence = facts->evidence;
    if (!evidence && facts->script)
        evidence = evidence_in_words(inquiry, facts->script, &seen);
    if (!evidence && arguments && (facts->starts_commands || facts->script))
        evidence = evidence_in_words(inquiry, arguments, &seen);
    return evidence;
}
