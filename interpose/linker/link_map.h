/*
 * Lists the loaded objects, even where dl_iterate_phdr would hang. If another thread was changing
 * or listing them at a fork, the child inherits the list's lock while it is held, and
 * dl_iterate_phdr would wait for that lock for ever.
 */
#pragma once

#include <link.h>

typedef int link_map_visitor(struct dl_phdr_info *info, size_t size, void *data);

/* As dl_iterate_phdr. */
int link_map_visit(link_map_visitor *visit, void *data);

/* Must precede any fork. */
void link_map_find_lock(void);

/* For a child that has only just been forked, and so has one thread. */
void link_map_after_fork(void);

/*
 * Call this from within link_map_visit. Returns NULL for an object that another thread may still be
 * relocating.
 */
struct elf_image;
struct link_map *link_map_if_relocated(const struct elf_image *image);
