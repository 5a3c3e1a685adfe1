/* Everything used here is in CPython's stable ABI, except the table of built-in modules. */
#include "process/python_exit.h"

#include "base/base.h"
#include "linker/loader.h"

enum {
    TAKES_NO_ARGUMENTS = 4
};

static struct elf_image python;
static void (*notify)(void);

#define CALL(type, name, ...) \
    ((type(*)(const void *, ...))elf_find_function(&python, name))(__VA_ARGS__)

static void *on_interpreter_exit(void *self, void *arguments)
{
    (void)self, (void)arguments;
    notify();
    return CALL(void *, "Py_BuildValue", "");
}

struct method {
    const char *name;
    void *(*function)(void *, void *);
    int flags;
    const char *help;
};

struct module_definition {
    uintptr_t references;
    const void *type;
    const void *base[3];
    const char *name;
    const char *help;
    long state_size;
    struct method *methods;
};

static const void *variable(const char *name)
{
    const ElfW(Sym) *symbol = elf_find_symbol(&python, name);
    return symbol ? (const void *)(python.bias + symbol->st_value) : NULL;
}

/*
 * Finds atexit.register without an import. An import runs Python code, which the program's hooks
 * would see and its signals could interrupt. Since 3.10 the module has no state of its own, so the
 * function can be taken from the table of built-in modules instead.
 */
static struct method *find_register(void)
{
    const struct built_in {
        const char *name;
        const struct module_definition *(*define)(void);
    } *const *table = variable("PyImport_Inittab"), *entry = table ? *table : NULL;
    while (entry && entry->name && compare_text(entry->name, "atexit") != 0)
        entry++;
    const struct module_definition *module =
        entry && entry->name && variable("Py_NewRef") ? entry->define() : NULL;
    if (!module || module->type != variable("PyModuleDef_Type") || module->state_size)
        return NULL;
    struct method *method = module->methods;
    while (method->name && compare_text(method->name, "register") != 0)
        method++;
    return method->name ? method : NULL;
}

static void *import_register(void)
{
    void *module = CALL(void *, "PyImport_ImportModule", "atexit");
    void *function = module ? CALL(void *, "PyObject_GetAttrString", module, "register") : NULL;
    CALL(void, "Py_DecRef", module);
    return function;
}

/* The interpreter's main thread runs this between two bytecode instructions. */
static int register_with_atexit(void *unused)
{
    (void)unused;
    static struct method ours = {"refaudit", on_interpreter_exit, TAKES_NO_ARGUMENTS, NULL};
    struct method *built_in = find_register();
    void *registrar =
        built_in ? CALL(void *, "PyCFunction_NewEx", built_in, NULL, NULL) : import_register();
    void *function = registrar ? CALL(void *, "PyCFunction_NewEx", &ours, NULL, NULL) : NULL;
    void *result =
        function ? CALL(void *, "PyObject_CallFunctionObjArgs", registrar, function, NULL) : NULL;
    /* Any exception but an ImportError comes from a signal handler, and the program must see it. */
    bool is_programs = !result && !CALL(int, "PyErr_ExceptionMatches",
                                        *(void *const *)variable("PyExc_ImportError"));
    if (!result && !is_programs)
        CALL(void, "PyErr_Clear", NULL);
    CALL(void, "Py_DecRef", result);
    CALL(void, "Py_DecRef", function);
    CALL(void, "Py_DecRef", registrar);
    return is_programs ? -1 : 0;
}

void python_exit_watch(void (*at_exit)(void))
{
    static const char *const needed[] = {"Py_IsInitialized",
                                         "Py_BuildValue",
                                         "PyImport_ImportModule",
                                         "PyCFunction_NewEx",
                                         "PyObject_CallFunctionObjArgs",
                                         "PyObject_GetAttrString",
                                         "PyErr_ExceptionMatches",
                                         "PyErr_Clear",
                                         "Py_DecRef"};
    /* A forked child inherits the registration. */
    if (__atomic_exchange_n(&notify, at_exit, __ATOMIC_SEQ_CST))
        return;
    int (*add_pending_call)(int (*)(void *), void *) =
        loader_find_function("Py_AddPendingCall", 0, SCOPE_BEFORE_OWN | SCOPE_ANYWHERE);
    bool is_usable =
        add_pending_call && loader_find_containing((uintptr_t)add_pending_call, &python);
    for (size_t i = 0; is_usable && i < COUNT_OF(needed); i++)
        is_usable = elf_find_function(&python, needed[i]);
    if (is_usable && CALL(int, "Py_IsInitialized", NULL))
        add_pending_call(register_with_atexit, NULL);
}
