#include "symbols/symbols.h"

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/files/debug_index.h"
#include "symbols/files/debuginfod.h"
#include "symbols/foreign.h"
#include "symbols/go/go_frames.h"
#include "symbols/jit/jit.h"
#include "symbols/range_index.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>

enum {
    MAX_NESTING = 128,
};

struct resolved {
    uint64_t address;
    struct frames frames;
    UT_hash_handle hh;
};

struct named {
    uint64_t address;
    UT_hash_handle hh;
};

struct module {
    uint64_t identity;
    uint64_t build;
    char *path;
    bool is_open;
    struct ledger_module record;
    struct binary binary;
    struct range_index symbols;
    struct range_index variables; /* filled when first needed */
    struct range_index units; /* a range's `detail` is the range_index of that unit's functions */
    Dwarf_CFI *unwind_table;
    const struct go_table *go; /* NULL unless it has Go code whose table can be read */
    bool has_go_code;
    struct resolved *resolved;
    struct named *by_name; /* its functions; filled when first needed */
    UT_hash_handle hh, by_build;
};

static struct binary_search search;
static struct module *modules, *builds;

void symbols_set_search(const char *sysroot, const char *const *debug_dirs, size_t count)
{
    search = (struct binary_search){sysroot, debug_dirs, count};
}

const char *symbols_source_path(const char *file)
{
    const char *rooted = search.sysroot ? pool_format("%s%s", search.sysroot, file) : NULL;
    return rooted && access(rooted, R_OK) == 0 ? rooted : file;
}

struct module *symbols_module(const char *path, const struct ledger_module *record)
{
    uint64_t build =
        record->build_id_size ? 0 : hash_text(record->modified_unix_ns, text_base_name(path));
    for (size_t i = 0; i < record->build_id_size && i < sizeof record->build_id; i++)
        build = hash_number(build, record->build_id[i]);
    uint64_t identity = hash_text(build, path);
    struct module *module;
    HASH_FIND(hh, modules, &identity, sizeof identity, module);
    if (!module) {
        module = allocate(1, sizeof *module);
        *module = (struct module){
            .identity = identity, .build = build, .path = copy_text(path), .record = *record};
        HASH_ADD(hh, modules, identity, sizeof identity, module);
    }
    return module;
}

static void index_section(struct range_index *index, Elf *elf, uint32_t section_type,
                          int symbol_type)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != section_type)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == symbol_type && symbol.st_shndx != SHN_UNDEF)
                range_index_add(
                    index, (struct range){symbol.st_value, symbol.st_value + symbol.st_size,
                                          .name = elf_strptr(elf, header.sh_link, symbol.st_name)});
    }
}

static void index_symbols(struct range_index *index, const struct binary *binary, int symbol_type)
{
    index_section(index, binary->code, SHT_SYMTAB, symbol_type);
    if (!index->count)
        index_section(index, binary->debug, SHT_SYMTAB, symbol_type);
    if (!index->count)
        index_section(index, binary->code, SHT_DYNSYM, symbol_type);
}

static void index_die(struct range_index *index, Dwarf_Die *covering, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(covering, at, &base, &start, &end)) > 0;)
        range_index_add(index, (struct range){start, end, .die = *die});
}

static void open_module(struct module *module)
{
    module->is_open = true;
    /* A ledger may list one build under several paths. Its debug information is read only once. */
    const struct module *other;
    HASH_FIND(by_build, builds, &module->build, sizeof module->build, other);
    if (other) {
        module->binary = other->binary;
        module->symbols = other->symbols;
        module->units = other->units;
        module->go = other->go;
        module->has_go_code = other->has_go_code;
        return;
    }
    module->binary = binary_open(&search, module->path, &module->record);
    if (module->binary.code || module->binary.dwarf)
        HASH_ADD(by_build, builds, build, sizeof module->build, module);
    index_symbols(&module->symbols, &module->binary, STT_FUNC);
    module->go = go_table_open(module->binary.code);
    module->has_go_code = module->go || go_table_is_expected(module->binary.code);

    Dwarf_Die die, split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         module->binary.dwarf &&
         dwarf_get_units(module->binary.dwarf, unit, &unit, NULL, &type, &die, &split) == 0;)
        index_die(&module->units, &die, type == DW_UT_skeleton && split.addr ? &split : &die);
}

static void index_functions(struct range_index *index, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            index_die(index, &die, &die);
        index_functions(index, &die, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static struct range_index *functions_of(struct module *module, struct range *unit)
{
    if (unit->detail)
        return unit->detail;
    struct range_index *functions = allocate(1, sizeof *functions);
    index_functions(functions, &unit->die, 0);
    for (size_t i = 0; i < module->units.count; i++)
        if (module->units.ranges[i].die.addr == unit->die.addr)
            module->units.ranges[i].detail = functions;
    return unit->detail = functions;
}

/* Fills scopes with the function and what is inlined into it at the address, outermost first. */
static size_t find_scopes(Dwarf_Die function, uint64_t address, Dwarf_Die *scopes)
{
    size_t count = 0;
    scopes[count++] = function;
    Dwarf_Die die;
    for (int status = dwarf_child(&function, &die); status == 0 && count < MAX_INLINED;) {
        int tag = dwarf_tag(&die);
        bool is_scope = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
        if (!is_scope || dwarf_haspc(&die, address) != 1) {
            status = dwarf_siblingof(&die, &die);
            continue;
        }
        if (tag == DW_TAG_inlined_subroutine)
            scopes[count++] = die;
        status = dwarf_child(&die, &die);
    }
    return count;
}

/* `scope` is NULL without debug information. Returns the name, for the caller to edit in place. */
static char *name_frame(struct frame *frame, Dwarf_Die *scope, const char *symbol)
{
    Dwarf_Attribute attribute;
    const char *linkage =
        scope ? dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute))
              : NULL;
    const char *name =
        scope ? dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_name, &attribute)) : NULL;
    bool is_mangled = linkage || !name || text_starts_with(symbol, "_Z");
    const char *mangled = linkage ? linkage : symbol;
    char *function = is_mangled ? demangle(mangled) : copy_text(name);
    char *legacy = is_mangled ? demangle_legacy(mangled) : NULL;
    frame->function = function;
    if (legacy && !text_equal(legacy, function))
        frame->legacy_name = legacy;
    else
        free(legacy);
    return function;
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
    if (!file)
        return NULL;
    /* If the compilation folder is relative, libdw has sometimes put it before the file already. */
    bool is_whole = *file == '/' || !folder || (*folder != '/' && text_starts_with(file, folder));
    char *path = is_whole ? copy_text(file) : format_text("%s/%s", folder, file);
    for (char *dot; (dot = strstr(path, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    for (char *up; (up = strstr(path, "/../")) && *path == '/';) {
        char *parent = up > path ? memrchr(path, '/', (size_t)(up - path)) : up;
        memmove(parent, up + 3, strlen(up + 3) + 1);
    }
    return path;
}

static void locate_inlined_call(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        frame->file = full_path(unit, dwarf_filesrc(files, file, NULL, NULL));
        frame->line = (uint32_t)line;
    }
}

static void locate_address(struct frame *frame, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        frame->file = full_path(unit, dwarf_linesrc(line, NULL, NULL));
        frame->line = (uint32_t)number;
    }
}

void symbols_finish_frame(struct frame *frame)
{
    foreign_classify(frame);
    uint64_t origin = hash_text(0, frame->file ? frame->file : frame->module);
    frame->routine =
        frame->function ? hash_text(origin, frame->function) : hash_number(origin, frame->offset);
    frame->place = hash_number(frame->routine, frame->line ? frame->line : frame->offset);
}

static struct frames describe(struct module *module, uint64_t address)
{
    const struct range *symbol = range_index_find(&module->symbols, address);
    const char *symbol_name = symbol ? symbol->name : NULL;
    struct range *unit = range_index_find(&module->units, address);
    Dwarf_Die scopes[MAX_INLINED];
    struct go_place in_go[MAX_INLINED];
    size_t go_count = go_table_find(module->go, address, in_go, MAX_INLINED),
           scope_count = go_count ? go_count : symbols_scopes(module, address, scopes),
           count = scope_count ? scope_count : 1;

    struct frame *frames = allocate(count, sizeof *frames);
    for (size_t i = 0; i < count; i++) {
        size_t scope = count - 1 - i;
        frames[i] =
            (struct frame){.module = module->path,
                           .offset = address,
                           .inlined = scope > 0,
                           .is_runtime = module->record.flags & MODULE_IS_RUNTIME,
                           .is_in_loader_layer = module->record.flags & MODULE_IS_LOADER_LAYER,
                           .is_program = module->record.flags & MODULE_IS_PROGRAM,
                           .built_unix_ns = module->binary.built_unix_ns};
        if (go_count) {
            go_frames_name(&frames[i], module->go, &in_go[i]);
            symbols_finish_frame(&frames[i]);
            continue;
        }
        char *name = name_frame(&frames[i], scope_count ? &scopes[scope] : NULL,
                                scope_count && scope ? NULL : symbol_name);
        if (i > 0 && unit)
            locate_inlined_call(&frames[i], &unit->die, &scopes[scope + 1]);
        else if (unit)
            locate_address(&frames[i], &unit->die, address);
        if (text_ends_with(frames[i].file, ".jl")) {
            frames[i].language = "julia";
            jit_tidy_julia_name(name);
        }
        frames[i].is_beside_go = module->has_go_code;
        symbols_finish_frame(&frames[i]);
    }
    return (struct frames){frames, count};
}

struct frames symbols_resolve(struct module *module, uint64_t return_address)
{
    uint64_t address = return_address - 1;
    struct resolved *resolved;
    HASH_FIND(hh, module->resolved, &address, sizeof address, resolved);
    if (!resolved) {
        if (!module->is_open)
            open_module(module);
        resolved = allocate(1, sizeof *resolved);
        resolved->address = address;
        resolved->frames = describe(module, address);
        HASH_ADD(hh, module->resolved, address, sizeof address, resolved);
    }
    return resolved->frames;
}

size_t symbols_scopes(struct module *module, uint64_t address, Dwarf_Die *scopes)
{
    if (!module->is_open)
        open_module(module);
    struct range *unit = range_index_find(&module->units, address);
    const struct range *function =
        unit ? range_index_find(functions_of(module, unit), address) : NULL;
    return function ? find_scopes(function->die, address, scopes) : 0;
}

const struct binary *symbols_binary(struct module *module)
{
    if (!module->is_open)
        open_module(module);
    return &module->binary;
}

bool symbols_has_lines(struct module *module)
{
    return symbols_binary(module)->dwarf;
}

Dwarf_CFI *symbols_unwind_table(struct module *module)
{
    if (!module->unwind_table && symbols_binary(module)->code)
        module->unwind_table = dwarf_getcfi_elf(module->binary.code);
    return module->unwind_table;
}

uint64_t symbols_address_of(struct module *module, const char *symbol)
{
    struct named *named = module->by_name ? NULL : allocate(module->symbols.count, sizeof *named);
    for (size_t i = 0; named && i < module->symbols.count; i++) {
        const char *name = module->symbols.ranges[i].name ? module->symbols.ranges[i].name : "";
        named[i].address = module->symbols.ranges[i].start;
        HASH_ADD_KEYPTR(hh, module->by_name, name, (unsigned)strlen(name), &named[i]);
    }
    if (!module->by_name)
        free(named);
    HASH_FIND_STR(module->by_name, symbol, named);
    return named ? named->address : 0;
}

struct holder symbols_global(struct module *module, uint64_t address)
{
    if (!module->is_open)
        open_module(module);
    if (!module->variables.count)
        index_symbols(&module->variables, &module->binary, STT_OBJECT);
    const struct range *variable = range_index_find(&module->variables, address);
    char *name = variable ? demangle(variable->name) : NULL;
    const char *file = text_base_name(module->path);
    struct frame frame = {.module = module->path};
    foreign_classify(&frame);
    struct holder holder = {HOLDER_HELD, name ? pool_text(name) : file, name ? file : NULL,
                            frame.only_forwards || (module->record.flags & MODULE_IS_PROGRAM)};
    free(name);
    return holder;
}

static const char *why_no_lines(const struct module *module)
{
    const char *id = debug_index_id(&module->record),
               *wanted = *id ? pool_format(" (build-id %s)", id) : "";
    if (module->binary.was_rebuilt)
        return pool_format(
            "%s has been rebuilt since this run (%s), so its lines are unknown; give "
            "the old build with --debug-dir%s",
            module->path,
            module->record.build_id_size ? "its build-id differs" : "its time differs", wanted);
    if (!module->binary.code)
        return pool_format("%s cannot be read here; give it with --sysroot or --debug-dir%s",
                           module->path, wanted);
    if (go_table_is_expected(module->binary.code))
        return pool_format("%s has no debug information; build it without -s and -w in -ldflags%s",
                           module->path, wanted);
    return pool_format(
        "%s has no debug information; build it with -g, install its -dbgsym package, or "
        "give its debug file with --debug-dir%s",
        module->path, wanted);
}

const char *symbols_complaint(const struct module *module)
{
    if (module->binary.dwarf)
        return NULL;
    const char *of_servers = module->record.build_id_size ? debuginfod_complaint() : NULL;
    return of_servers ? text_joined(why_no_lines(module), "; ", of_servers) : why_no_lines(module);
}
