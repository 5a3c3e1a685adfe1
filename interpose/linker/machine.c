#include "linker/machine.h"

#include "linker/link_map.h"

enum ledger_machine machine_of(const struct elf_image *elf)
{
    static const char *const markers[MACHINE_COUNT] = {[MACHINE_JAVA] = "JNI_GetCreatedJavaVMs",
                                                       [MACHINE_MONO] = "mono_jit_init",
                                                       [MACHINE_DOTNET] = "coreclr_initialize",
                                                       [MACHINE_NODE] = "napi_create_function"};
    for (enum ledger_machine machine = MACHINE_JAVA; machine < MACHINE_COUNT; machine++)
        if (elf_find_function(elf, markers[machine]))
            return machine;
    return MACHINE_NONE;
}

static int note_if_machine(struct dl_phdr_info *info, size_t size, void *address)
{
    (void)size;
    struct elf_image elf = elf_from_info(info);
    if (!machine_of(&elf))
        return 0;
    *(uintptr_t *)address = elf.start;
    return 1;
}

uintptr_t machine_find(void)
{
    uintptr_t address = 0;
    link_map_visit(note_if_machine, &address);
    return address;
}
