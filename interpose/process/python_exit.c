/* Everything used here is in CPython's stable ABI. */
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

/* The interpreter's first thread runs this between two instructions. */
static int register_with_atexit(void *unused)
{
    (void)unused;
    static struct {
        const char *name;
        void *(*function)(void *, void *);
        int flags;
        const char *help;
    } method = {"refaudit", on_interpreter_exit, TAKES_NO_ARGUMENTS, NULL};
    void *module = CALL(void *, "PyImport_ImportModule", "atexit");
    void *function = module ? CALL(void *, "PyCFunction_NewEx", &method, NULL, NULL) : NULL;
    void *result =
        function ? CALL(void *, "PyObject_CallMethod", module, "register", "O", function) : NULL;
    if (!result)
        CALL(void, "PyErr_Clear", NULL);
    CALL(void, "Py_DecRef", result);
    CALL(void, "Py_DecRef", function);
    CALL(void, "Py_DecRef", module);
    return 0;
}

void python_exit_watch(void (*at_exit)(void))
{
    static const char *const needed[] = {
        "Py_IsInitialized",  "Py_BuildValue",       "PyImport_ImportModule",
        "PyCFunction_NewEx", "PyObject_CallMethod", "PyErr_Clear",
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
