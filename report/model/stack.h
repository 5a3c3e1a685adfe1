/* A call stack, as functions, files and lines. */
#pragma once

#include "base/memory.h"

/* What a perf map of Node's or .NET's says of a frame's code. */
enum code_kind {
    CODE_OTHER,
    CODE_PLAIN,
    CODE_OPTIMISED,  /* functions may have been inlined into it, and those leave no frame */
    CODE_TAKEN_OVER, /* optimised in mid-loop; the next frame is the same call's earlier code */
    CODE_OF_RUNTIME, /* a stub, or the runtime's own library */
};

struct frame {
    const char *function; /* these three are NULL when unknown */
    const char *file;
    const char *module;
    /* The function's name as older baselines and suppressions spell it, if that differs. */
    const char *legacy_name;
    uint64_t offset; /* of the call instruction's last byte, as addr2line takes it */
    uint32_t line;
    bool inlined;
    bool is_tail_call;  /* a tail call removed it, and it was recovered from debug information */
    bool is_ambiguous;  /* another chain of tail calls could have led here too */
    bool is_foreign;    /* the runtime's, the system's, or in a vendor's header */
    bool only_forwards; /* it only passes a call on: the system's, an interpreter's or a header's */
    /*
     * In Rust's own library or a dependency. Such a frame is not chosen as the site, but is part of
     * fingerprints.
     */
    bool is_in_crate;
    bool is_in_loader_layer;
    bool is_runtime; /* its module implements an API */
    bool is_program;
    bool is_beside_go;      /* its module has Go code */
    bool is_gos_own;        /* in Go's runtime or standard library */
    bool is_one_of_several; /* several functions share its address, and `function` lists them all */
    enum code_kind code;
    bool is_managed;        /* a virtual machine's own code, or code that it runs */
    const char *language;   /* NULL for native code */
    uint64_t built_unix_ns; /* source that changed after this is not quoted */
    uint64_t place;         /* equal for frames at the same line */
    uint64_t routine;       /* equal for frames in the same function */
};

struct stack {
    const char *call;
    const char *api;
    const char *undone_by;
    /*
     * The higher API whose runtime made this call, if refaudit did not see the program's calls to
     * that API. The text is static.
     */
    const char *bypassed_api;
    /* If a higher layer's runtime made this call, the key of the stack that called that layer. */
    uint64_t upper_key;
    const char *language;          /* of its script frames */
    const struct machine *machine; /* the virtual machine that runs some of its frames; static */
    bool is_through_binding;       /* that machine called the maker's module directly */
    const char *complaint;         /* why its site has no line, and what would give it one */
    const struct frame **frames;
    size_t depth;
    size_t site;
    /* The user's innermost frame, apart from recovered tail calls. The site may be another. */
    size_t first_own;
    /* If the site is in a wrapper's constructor or operator=, the user's line that called that. */
    const struct frame *wrapped_by;
    const struct frame *maker;  /* the code that asked for the call, or NULL */
    bool is_users;              /* the maker is the user's own code */
    bool is_cut;                /* it had more frames than --depth, and lacks the outer ones */
    bool by_libunwind;          /* libunwind walked it, not the recorder's own unwinder */
    const char *end;            /* why it has no more frames, as JSON names that; or NULL */
    const char *why_unfinished; /* the same in words, if that left callers out; or NULL */
    bool is_runtimes_own_call;  /* a runtime made the call for itself */
    unsigned layers;            /* how many intercepted calls it ran inside */
    uint64_t key;               /* equal for stacks with the same call and the same lines */
};

typedef LIST(const struct stack *) stack_list;

static inline const struct frame *stack_site(const struct stack *stack)
{
    return stack->frames[stack->site];
}
