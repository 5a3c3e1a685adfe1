/* Stands in for libunwind, and finds one caller that no program has. */
#define PASTE(machine, name) _U##machine##_##name
#define WITH(machine, name) PASTE(machine, name)
#define GIVES(name, value)         \
    long WITH(MACHINE, name)(void) \
    {                              \
        return value;              \
    }

/* Pointers, so that the answer depends on the library's relocation. */
static long zero, one = 1;
static long *volatile answers[] = {&zero, &one};

GIVES(create_addr_space, *answers[1])
GIVES(set_caching_policy, 0)
GIVES(flush_cache, 0)
GIVES(dwarf_search_unwind_table, -1)
GIVES(init_remote, *answers[0])
GIVES(is_signal_frame, 0)
GIVES(step, *answers[1])

int WITH(MACHINE, get_reg)(void *cursor, int number, unsigned long *value)
{
    *value = -4096UL;
    return 0;
}
