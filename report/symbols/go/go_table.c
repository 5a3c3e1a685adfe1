#include "symbols/go/go_table.h"

#include "base/memory.h"
#include "base/text.h"

#include <gelf.h>
#include <string.h>

enum {
    WORD = 8,
    /* Byte offsets in the table's header. */
    QUANTUM_AT = 6,
    POINTER_SIZE_AT = 7,
    /*
     * Word positions in the runtime's moduledata. Each part of the table is a Go slice there: an
     * address, a length and a capacity.
     */
    NAMES_WORD = 1,
    UNITS_WORD = 4,
    FILES_WORD = 7,
    VALUES_WORD = 10,
    FUNCTIONS_WORD = 13,
    INDEX_WORD = 16,
    TEXT_WORD = 22,
    MODULE_WORDS = 41,
    /* Byte offsets in a function's record, counted from after its entry address. */
    NAME_AT = 0,
    FILE_TABLE_AT = 16,
    LINE_TABLE_AT = 20,
    TABLE_COUNT_AT = 24,
    UNIT_AT = 28,
    /* Positions in the lists of tables (pcdata) and of data (funcdata) that follow that record. */
    INLINE_INDEX_TABLE = 2,
    INLINE_TREE_DATA = 3,
};

static const struct format {
    uint32_t magic;
    /* Where the header has the offset of the names. */
    uint8_t names_offset_at;
    /* 8 for whole addresses, or 4 for offsets from the start of the code or of the data. */
    uint8_t address_size;
    /* A function's record without its entry address. Its last byte counts the items of data. */
    uint8_t record_size;
    /* The word of moduledata that says where the data starts. */
    uint8_t data_word;
    /* The size of an inlined call's record, and the offsets of two fields in it. */
    uint8_t call_size, call_name_at, call_position_at;
} formats[] = {
    {0xfffffffa, 24, 8, 36, 0, 20, 12, 16},  /* Go 1.16 */
    {0xfffffff0, 32, 4, 36, 38, 20, 12, 16}, /* Go 1.18 */
    {0xfffffff1, 32, 4, 40, 40, 16, 4, 8},   /* Go 1.20 */
};

struct bytes {
    const uint8_t *start;
    uint64_t size;
};

struct go_table {
    Elf *elf;
    const struct format *format;
    struct bytes names, units, files, values, functions, index;
    /* The number of functions. The index has one more entry, for the end of the last function. */
    uint64_t count;
    uint64_t text, data;
    uint8_t quantum;
    const char *runtime_file;
};

struct function {
    uint64_t entry;
    struct bytes record; /* starts after the entry address */
};

static struct bytes from(struct bytes bytes, uint64_t offset)
{
    return offset < bytes.size ? (struct bytes){bytes.start + offset, bytes.size - offset}
                               : (struct bytes){0};
}

/* Returns 0 if the number would lie beyond the end. */
static uint64_t number_at(struct bytes bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    bytes = from(bytes, offset);
    if (bytes.start && size <= bytes.size)
        memcpy(&number, bytes.start, size);
    return number;
}

static const char *text_at(struct bytes bytes, uint64_t offset)
{
    bytes = from(bytes, offset);
    return bytes.start && *bytes.start && memchr(bytes.start, 0, bytes.size)
               ? (const char *)bytes.start
               : NULL;
}

/* The file's bytes from an address to the end of its segment. */
static struct bytes loaded_at(Elf *elf, uint64_t address)
{
    size_t size = 0, count = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &size);
    GElf_Phdr segment;
    elf_getphdrnum(elf, &count);
    for (size_t i = 0; file && i < count && gelf_getphdr(elf, (int)i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
            segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset)
            return from((struct bytes){file + segment.p_offset, segment.p_filesz},
                        address - segment.p_vaddr);
    return (struct bytes){0};
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) &&
            text_equal(elf_strptr(elf, names, header->sh_name), name))
            return section;
    return NULL;
}

/* Some linkers leave the pointers of a position-independent file empty until it is loaded. */
static void relocate(Elf *elf, uint64_t address, uint64_t *words, size_t count)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf, ".rela.dyn", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Rela entry;
    for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
        if (!GELF_R_SYM(entry.r_info) && (entry.r_offset - address) / WORD < count)
            words[(entry.r_offset - address) / WORD] = (uint64_t)entry.r_addend;
}

static struct bytes part_of(Elf *elf, const uint64_t *slice, size_t item_size)
{
    struct bytes bytes = loaded_at(elf, slice[0]);
    return slice[1] <= bytes.size / item_size ? (struct bytes){bytes.start, slice[1] * item_size}
                                              : (struct bytes){0};
}

/*
 * Takes the words for a moduledata. Returns NULL unless they point to a table's header, and agree
 * with that header.
 */
static struct go_table *read_module(Elf *elf, const uint64_t *words)
{
    if (words[NAMES_WORD] <= words[0] || words[NAMES_WORD + 1] != words[NAMES_WORD + 2])
        return NULL;
    struct bytes header = loaded_at(elf, words[0]);
    const struct format *format = formats;
    while (format < formats + COUNT_OF(formats) && format->magic != number_at(header, 0, 4))
        format++;
    if (format == formats + COUNT_OF(formats) || number_at(header, POINTER_SIZE_AT, 1) != WORD ||
        words[0] + number_at(header, format->names_offset_at, WORD) != words[NAMES_WORD])
        return NULL;
    struct bytes index = part_of(elf, words + INDEX_WORD, (size_t)2 * format->address_size);
    if (!index.size)
        return NULL;
    bool has_offsets = format->address_size < WORD;
    struct go_table *table = allocate(1, sizeof *table);
    *table = (struct go_table){.elf = elf,
                               .format = format,
                               .names = part_of(elf, words + NAMES_WORD, 1),
                               /*
                                * Go's releases differ on whether this slice's length counts bytes
                                * or items, so the length is not used.
                                */
                               .units = loaded_at(elf, words[UNITS_WORD]),
                               .files = part_of(elf, words + FILES_WORD, 1),
                               .values = part_of(elf, words + VALUES_WORD, 1),
                               .functions = part_of(elf, words + FUNCTIONS_WORD, 1),
                               .index = index,
                               .count = words[INDEX_WORD + 1] - 1,
                               .text = has_offsets ? words[TEXT_WORD] : 0,
                               .data = has_offsets ? words[format->data_word] : 0,
                               .quantum = (uint8_t)number_at(header, QUANTUM_AT, 1)};
    return table;
}

/*
 * Scans a section for the runtime's moduledata, which has no symbol once the file is stripped. It
 * is needed because the table does not have its own section in every build, and does not say where
 * inlined calls are listed. moduledata says where both are.
 */
static struct go_table *search_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    if (!find_section(elf, name, &header))
        return NULL;
    struct bytes bytes = loaded_at(elf, header.sh_addr);
    size_t count = (header.sh_size < bytes.size ? header.sh_size : bytes.size) / WORD;
    if (!bytes.start || count < MODULE_WORDS)
        return NULL;
    uint64_t *words = memcpy(allocate(count, WORD), bytes.start, count * WORD);
    relocate(elf, header.sh_addr, words, count);
    struct go_table *table = NULL;
    for (size_t i = 0; !table && i + MODULE_WORDS <= count; i++)
        table = read_module(elf, words + i);
    free(words);
    return table;
}

static uint64_t index_item(const struct go_table *table, uint64_t nth)
{
    return number_at(table->index, nth * table->format->address_size, table->format->address_size);
}

static uint64_t entry_of(const struct go_table *table, uint64_t nth)
{
    return table->text + index_item(table, 2 * nth);
}

static struct function nth_function(const struct go_table *table, uint64_t nth)
{
    return (struct function){
        entry_of(table, nth),
        from(from(table->functions, index_item(table, 2 * nth + 1)), table->format->address_size)};
}

static uint64_t field(const struct function *function, uint64_t offset)
{
    return number_at(function->record, offset, 4);
}

static uint32_t take_varint(struct bytes *bytes)
{
    uint32_t number = 0;
    for (unsigned shift = 0; bytes->size && shift < 32; shift += 7) {
        uint8_t byte = *bytes->start;
        *bytes = from(*bytes, 1);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

/*
 * Looks an address up in one of a function's tables, such as that of lines. The table is a list of
 * changes to a value, each with the length of the code for which the new value holds.
 */
static int32_t value_at(const struct go_table *table, const struct function *function,
                        uint64_t table_at, uint64_t address)
{
    uint64_t offset = field(function, table_at), end = function->entry;
    uint32_t value = UINT32_MAX;
    for (struct bytes rest = from(table->values, offset); offset && rest.size;) {
        uint32_t change = take_varint(&rest);
        if (!change && end != function->entry)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)take_varint(&rest) * table->quantum;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

static struct go_place place_at(const struct go_table *table, const struct function *function,
                                uint64_t address, uint64_t name)
{
    struct go_place place = {.function = text_at(table->names, name)};
    int32_t file = value_at(table, function, FILE_TABLE_AT, address),
            line = value_at(table, function, LINE_TABLE_AT, address);
    struct bytes unit = from(table->units, 4 * (field(function, UNIT_AT) + (uint32_t)file));
    if (file >= 0 && unit.size >= 4)
        place.file = text_at(table->files, number_at(unit, 0, 4));
    place.line = place.file && line > 0 ? (uint32_t)line : 0;
    return place;
}

static struct bytes inlined_calls(const struct go_table *table, const struct function *function)
{
    const struct format *format = table->format;
    uint64_t tables = field(function, TABLE_COUNT_AT), size = format->address_size;
    if (tables <= INLINE_INDEX_TABLE ||
        number_at(function->record, format->record_size - 1U, 1) <= INLINE_TREE_DATA)
        return (struct bytes){0};
    /* Where the data is listed by whole addresses, that list is aligned, as the record is. */
    uint64_t data_at = (format->record_size + 4 * tables + size - 1) / size * size;
    uint64_t tree = number_at(function->record, data_at + INLINE_TREE_DATA * size, size);
    return tree == (size == WORD ? 0 : UINT32_MAX) ? (struct bytes){0}
                                                   : loaded_at(table->elf, table->data + tree);
}

size_t go_table_find(const struct go_table *table, uint64_t address, struct go_place *places,
                     size_t capacity)
{
    if (!table || address < entry_of(table, 0) || address >= entry_of(table, table->count))
        return 0;
    uint64_t low = 0;
    for (uint64_t high = table->count; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        *(entry_of(table, middle) <= address ? &low : &high) = middle;
    }
    const struct format *format = table->format;
    struct function function = nth_function(table, low);
    struct bytes calls = inlined_calls(table, &function);
    size_t count = 0;
    for (int32_t before = INT32_MAX; calls.size && count + 1 < capacity;) {
        int32_t nth =
            value_at(table, &function, format->record_size + 4U * INLINE_INDEX_TABLE, address);
        /* An inlined call is listed after the call that contains it, so the index must fall. */
        if (nth < 0 || nth >= before)
            break;
        before = nth;
        struct bytes call = from(calls, (uint64_t)nth * format->call_size);
        places[count++] =
            place_at(table, &function, address, number_at(call, format->call_name_at, 4));
        address = function.entry + number_at(call, format->call_position_at, 4);
    }
    places[count] = place_at(table, &function, address, field(&function, NAME_AT));
    return places[count].function ? count + 1 : 0;
}

const struct go_table *go_table_open(Elf *elf)
{
    /* Go 1.26 gave moduledata a section of its own. */
    struct go_table *table = elf ? search_section(elf, ".go.module") : NULL;
    if (elf && !table)
        table = search_section(elf, ".noptrdata");
    for (uint64_t i = 0; table && !table->runtime_file && i < table->count; i++) {
        struct function function = nth_function(table, i);
        uint64_t name = field(&function, NAME_AT);
        if (text_equal(text_at(table->names, name), "runtime.main"))
            table->runtime_file = place_at(table, &function, function.entry, name).file;
    }
    return table;
}

const char *go_table_runtime_file(const struct go_table *table)
{
    return table->runtime_file;
}

bool go_table_is_expected(Elf *elf)
{
    GElf_Shdr header;
    return elf && find_section(elf, ".go.buildinfo", &header);
}
