/* A library that counts the objects which dl_iterate_phdr shows to anybody, and prints the count.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

typedef int visitor(struct dl_phdr_info *info, size_t size, void *data);

struct visit {
    visitor *visit;
    void *data;
};

static long listed;

static int count_object(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct visit *asked = data;
    listed++;
    return asked->visit(info, size, asked->data);
}

int dl_iterate_phdr(visitor *visit, void *data)
{
    static __typeof__(&dl_iterate_phdr) real;
    if (!real)
        real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    return real(count_object, &(struct visit){visit, data});
}

__attribute__((destructor)) static void print_count(void)
{
    printf("%ld\n", listed);
}
