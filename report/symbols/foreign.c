#include "symbols/foreign.h"

#include "base/text.h"
#include "model/apis.h"
#include "symbols/go/go_frames.h"

#include <fnmatch.h>

/* The modules of the system and of interpreters. The GPU runtimes' are listed in the API tables. */
static const char *const modules[] = {
    "libc.so*",   "libc-2.*",    "ld-linux*",  "libpthread*",  "libdl.so*",
    "libstdc++*", "libc++*",     "libgcc_s*",  "libgomp*",     "libffi*",
    "libasan*",   "libtsan*",    "libpython*", "python[0-9]*", "python",
    "libjulia*",  "linux-vdso*", "sys.so",     "julia",        "koffi.node",
};

static const char *const files[] = {
    "/usr/include/*",        "/usr/lib/gcc/*", "*/include/c++/*", "*/lib/clang/*/include/*",
    "*/lib/python[0-9].*/*", "<frozen *",      "*/share/julia/*", "*/lib/mono/*",
};

static const char *const packages[] = {"*/site-packages/*", "*/dist-packages/*",
                                       "*/.julia/packages/*", "*/node_modules/*"};

static const char *const crates[] = {"/rustc/*",         "*/.cargo/registry/*",
                                     "*/.cargo/git/*",   "*/rustlib/src/*",
                                     "/usr/src/rustc-*", "/usr/share/cargo/registry/*"};

/* Where there is no debug information, these are recognised by the function's name instead. */
static const char *const functions[] = {"std::*", "__gnu_cxx::*", "_start", "jfptr_*"};

static bool matches_any(const char *const *patterns, size_t count, const char *text)
{
    for (size_t i = 0; text && i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

void foreign_classify(struct frame *frame)
{
    /* Julia names its own library's files without a folder. */
    bool is_julia_base = text_equal(frame->language, "julia") && frame->file &&
                         *frame->file != '/' && !text_equal(frame->file, "none");
    const char *module = text_base_name(frame->module);
    bool is_packaged = matches_any(packages, COUNT_OF(packages), frame->module);
    bool is_packaged_file =
        matches_any(packages, COUNT_OF(packages), frame->file) || go_frames_is_dependency(frame);
    frame->only_forwards =
        is_julia_base || go_frames_only_forwards(frame) || frame->is_in_loader_layer ||
        (!is_packaged_file && matches_any(files, COUNT_OF(files), frame->file)) ||
        (!is_packaged && matches_any(files, COUNT_OF(files), frame->module)) ||
        matches_any(modules, COUNT_OF(modules), module) ||
        matches_any(functions, COUNT_OF(functions), frame->function) ||
        apis_fact(API_HEADER, NULL, frame->file) || apis_fact(API_NAMESPACE, NULL, frame->function);
    frame->is_in_crate = matches_any(crates, COUNT_OF(crates), frame->file);
    frame->is_foreign = frame->only_forwards || frame->is_runtime || is_packaged ||
                        is_packaged_file || apis_fact(API_LIBRARY, NULL, module);
}
