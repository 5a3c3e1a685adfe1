/* What the patched copies of wrapper headers tell the shim. A slot is a wrapper's handle member. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Weak, so that the programs also run without the shim. */
__attribute__((weak, nothrow)) void blame_next_call_is_for(const void *slot);
__attribute__((weak, nothrow)) void blame_adopts(const void *slot);
__attribute__((weak, nothrow)) void blame_moves(const void *to, const void *from);

#ifdef __cplusplus
}
#endif

#define BLAME_HOOK(name, ...) (name ? name(__VA_ARGS__) : (void)0)
