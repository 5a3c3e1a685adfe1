#include "stacks/go_switch.h"

#include "base/base.h"
#include "base/words.h"

enum {
    ANY = -1,
    LONGEST_SWITCH_BACK = 64,
    LONGEST_RETURN_TO_C = 48,
    LONGEST_REST_OF_CALLER = 512,
    /* The offset of asmcgocall's result, which lies above its return address and two arguments. */
    RESULT_OFFSET = 24,
};

/* The first place within reach of the address that has these bytes, or NULL. */
static const uint8_t *find_code(const struct elf_image *image, uintptr_t address, size_t reach,
                                const int16_t *code, size_t size)
{
    size_t readable = elf_readable_end(image, address) - address;
    for (size_t at = 0; at + size <= reach && at + size <= readable; at++) {
        const uint8_t *bytes = (const uint8_t *)address + at;
        size_t same = 0;
        while (same < size && (code[same] == ANY || code[same] == bytes[same]))
            same++;
        if (same == size)
            return bytes;
    }
    return NULL;
}

NOINLINE bool go_switch_find(const struct elf_image *image, uintptr_t return_address,
                             struct go_switch *found)
{
    /* mov goroutine(%rsp), %rdi; mov 8(%rdi), %rsi; sub depth(%rsp), %rsi */
    static const int16_t load[] = {0x48, 0x8b, 0x7c, 0x24, ANY, 0x48, 0x8b,
                                   0x77, 0x08, 0x48, 0x2b, ANY, 0x24, ANY};
    /* mov %rsi, %rsp; mov %eax, result(%rsp) */
    static const int16_t leave[] = {0x48, 0x89, 0xf4, 0x89, 0x44, 0x24, ANY};
    if (BY_MACHINE(!image->end, true))
        return false;
    const uint8_t *loads = find_code(image, return_address, LONGEST_SWITCH_BACK / 2, load,
                                     COUNT_OF(load)),
                  *leaves = loads ? find_code(image, return_address, LONGEST_SWITCH_BACK, leave,
                                              COUNT_OF(leave))
                                  : NULL;
    if (!leaves)
        return false;
    bool has_offset = loads[11] == 0x74, has_frame = leaves[6] == RESULT_OFFSET + sizeof(uintptr_t);
    *found = (struct go_switch){loads[4], has_offset ? loads[13] : 0, has_frame};
    return (has_offset || loads[11] == 0x34) && (has_frame || leaves[6] == RESULT_OFFSET);
}

NOINLINE size_t go_switch_callers_frame(const struct elf_image *image, uintptr_t return_address)
{
    /* mov offset(%rsp), %rbp; add $size, %rsp; ret */
    static const int16_t epilogue[] = {0x48, 0x8b, 0x6c, 0x24, ANY, 0x48, 0x83, 0xc4, ANY, 0xc3};
    const uint8_t *code =
        find_code(image, return_address, LONGEST_REST_OF_CALLER, epilogue, COUNT_OF(epilogue));
    return code && code[4] + sizeof(uintptr_t) == code[8] ? code[4] : 0;
}

NOINLINE bool go_switch_saves_twice(const struct elf_image *image, uintptr_t return_address)
{
    /* mov 40(%rsp), %rbp; add $48, %rsp; pop %rbp; ret */
    static const int16_t epilogue[] = {0x48, 0x8b, 0x6c, 0x24, 40,  0x48,
                                       0x83, 0xc4, 48,   0x5d, 0xc3};
    return BY_MACHINE(image->end, false) &&
           find_code(image, return_address, LONGEST_RETURN_TO_C, epilogue, COUNT_OF(epilogue));
}
