#include "linker/abi.h"

#include "linker/loader.h"

static bool has_abi(const struct elf_image *library, const struct api_abi *abi)
{
    if (!elf_defines_version(library, abi->symbol_version))
        return false;
    const uint32_t *known = abi->fingerprints;
    for (uint32_t own = elf_fingerprint(library, abi->prefix); *known && *known != own;)
        known++;
    return *known;
}

const struct api_function *abi_entry(const struct api_function *function,
                                     const struct image *provider)
{
    const struct api *api = &apis[function->api];
    if (!api->abi_count)
        return function;
    /* A layer that defines only some of the functions has the ABI of the library beneath it. */
    if (!image_implements(provider, function->api)) {
        void *marker = loader_find_function(api->marker, provider->elf.start,
                                            SCOPE_DEPENDENCIES | SCOPE_ANYWHERE);
        provider = marker ? image_at((uintptr_t)marker) : provider;
    }
    unsigned abi = 0;
    while (abi < api->abi_count && !has_abi(&provider->elf, &api->abis[abi]))
        abi++;
    while (function && !(function->abis >> abi & 1))
        function = function->variant;
    return function;
}
