/* Recognises a virtual machine by the function through which a program embeds or extends it. */
#pragma once

#include "common/ledger_format.h"
#include "linker/elf_image.h"

enum ledger_machine machine_of(const struct elf_image *elf);

/* An address inside a loaded virtual machine, or 0. It takes the dynamic linker's lock. */
uintptr_t machine_find(void);
