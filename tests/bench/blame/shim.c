/*
 * Preloaded before the recorder, on x86-64. Logs each create, retain and release to BLAME_LOG, and
 * injects the fault in BLAME_FAULT, "STACK PERIOD": an added retain if that stack acquires, and a
 * swallowed release if it releases.
 *
 * It is never on the stack while the recorder runs. It passes calls on by a jump, and gets control
 * back through a breakpoint at the return address, from where the added retain is made to look like
 * the caller's own.
 */
#include "owners.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_FRAMES = 128,
    MAX_TEXT = 16384,
    STACK_SLOTS = 1 << 16,
    REGISTER_WORDS = 6,
    RETURN_WORD = REGISTER_WORDS + 1,
    IN_RESULT = -1,
    INT3 = 0xcc
};

struct function {
    const char *name, *effect, *type, *retainer;
    int argument; /* the handle, or where a new one is written */
    void *next, *next_retainer;
};

/* functions.inc is generated from the recorder's tables, so the linter goes without it. */
#define FUNCTION(name, effect, type, retainer, argument)                                     \
    struct function about_##name = {#name, #effect, #type, #retainer, argument, NULL, NULL}; \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n"             \
            ".hidden about_" #name "\n" #name ": lea about_" #name "(%rip), %r11\n"          \
            "jmp enter\n.popsection");
#if __has_include("functions.inc")
#include "functions.inc"
#endif

/* Jumps to where route() says, with the arguments untouched, or else returns success. */
__asm__(".pushsection .text\n"
        "enter: .cfi_startproc\n"
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "push %\\register\n.cfi_adjust_cfa_offset 8\n.endr\n"
        "mov %rsp, %rdi\nmov %r11, %rsi\ncall route\nmov %rax, %r11\n"
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "pop %\\register\n.cfi_adjust_cfa_offset -8\n.endr\n"
        "test %r11, %r11\njz 1f\njmp *%r11\n"
        "1: xor %eax, %eax\nret\n"
        ".cfi_endproc\n.popsection");

struct call {
    const struct function *function;
    uint64_t stack;
    const void *slot;
    uintptr_t argument, result;
    uint8_t *breakpoint, covered_byte;
    bool is_in_added_retain;
};

static int log_file = -1;
static uint64_t faulty_stack;
static unsigned period;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread struct call pending;
static __thread const void *next_slot;
static __thread uintptr_t next_handle;

static __attribute__((constructor)) void start(void)
{
    const char *path = getenv("BLAME_LOG"), *fault = getenv("BLAME_FAULT");
    if (path)
        log_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fault && sscanf(fault, "%" SCNx64 " %u", &faulty_stack, &period) != 2)
        abort();
    /* Linkers that the driver starts are not part of the program. */
    unsetenv("LD_PRELOAD");
}

void blame_next_call_is_for(const void *slot)
{
    next_slot = slot;
    next_handle = *(const uintptr_t *)slot;
}

void blame_adopts(const void *slot)
{
    dprintf(log_file, "adopt %p %p\n", slot, *(void *const *)slot);
}

void blame_moves(const void *to, const void *from)
{
    dprintf(log_file, "move %p %p\n", to, from);
}

#define WEAK __attribute__((weak))
WEAK int Py_IsInitialized(void), PyGILState_Ensure(void), PyGC_Disable(void), PyGC_Enable(void);
WEAK int PyFrame_GetLineNumber(void *);
WEAK void *PyGILState_GetThisThreadState(void), *PyEval_GetFrame(void), *PyFrame_GetBack(void *);
WEAK void PyGILState_Release(int), Py_DecRef(void *);

/* Many lines of a script share one native stack. */
static void print_python_lines(FILE *text)
{
    if (!Py_IsInitialized || !Py_IsInitialized() || !PyGILState_GetThisThreadState())
        return;
    int state = PyGILState_Ensure(), was_collecting = PyGC_Disable();
    for (void *frame = PyEval_GetFrame(); frame;) {
        fprintf(text, " line:%d", PyFrame_GetLineNumber(frame));
        frame = PyFrame_GetBack(frame);
        Py_DecRef(frame); /* the frame is running, so it lives on */
    }
    if (was_collecting)
        PyGC_Enable();
    PyGILState_Release(state);
}

static void print_native_frames(FILE *text, void *return_address)
{
    void *frames[MAX_FRAMES];
    int depth = backtrace(frames, MAX_FRAMES), i = 0;
    while (i < depth && frames[i] != return_address)
        i++;
    for (struct dl_find_object found; i < depth && !_dl_find_object(frames[i], &found); i++) {
        const struct link_map *map = found.dlfo_link_map;
        fprintf(text, " %s:%" PRIuPTR, *map->l_name ? basename(map->l_name) : "main",
                (uintptr_t)frames[i] - map->l_addr);
    }
}

/* Returns a name for the stack that is the same in every run, and logs its frames once. */
static uint64_t identify_stack(const struct function *function, void *return_address)
{
    static uint64_t seen[STACK_SLOTS];
    char frames[MAX_TEXT] = "";
    FILE *text = fmemopen(frames, sizeof frames - 1, "w");
    fprintf(text, "%s %s", function->name, function->type);
    print_native_frames(text, return_address);
    print_python_lines(text);
    fclose(text);

    uint64_t hash = 0xcbf29ce484222325;
    for (const char *letter = frames; *letter; letter++)
        hash = (hash ^ (uint8_t)*letter) * 0x100000001b3;
    pthread_mutex_lock(&lock);
    if (seen[hash % STACK_SLOTS] != hash)
        dprintf(log_file, "stack %" PRIx64 " %s\n", hash, frames);
    seen[hash % STACK_SLOTS] = hash;
    pthread_mutex_unlock(&lock);
    return hash;
}

/* Logs the call, and returns whether it is to be faulty. */
static bool log_call(const struct call *call, uintptr_t handle)
{
    static _Atomic unsigned turn;
    /* Mid-period, since a first or last call is often special. */
    bool is_faulty = period && call->stack == faulty_stack && turn++ % period == period / 2;
    dprintf(log_file, "%s %#" PRIxPTR " %" PRIx64 " %#" PRIxPTR " %d\n", call->function->effect,
            handle, call->stack, (uintptr_t)call->slot, is_faulty);
    return is_faulty;
}

static uintptr_t acquired_handle(const struct call *call)
{
    if (call->function->argument == IN_RESULT)
        return call->result;
    if (strcmp(call->function->effect, "retain") == 0)
        return (int)call->result ? 0 : call->argument;
    /* Mapping returns a pointer where the rest return a status. */
    bool maps = strncmp(call->function->name, "clEnqueueMap", strlen("clEnqueueMap")) == 0;
    return (maps ? call->result != 0 : (int)call->result == 0) ? *(uintptr_t *)call->argument : 0;
}

static void on_breakpoint(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint8_t *address = (uint8_t *)--registers[REG_RIP];
    if (address != pending.breakpoint) {
        sched_yield(); /* it is another thread's, which will remove it */
        return;
    }
    if (!pending.is_in_added_retain) {
        pending.result = registers[REG_RAX];
        uintptr_t handle = acquired_handle(&pending);
        if (handle && log_call(&pending, handle)) {
            /* The return address is still in the word below the stack pointer. */
            pending.is_in_added_retain = true;
            registers[REG_RSP] -= sizeof address;
            registers[REG_RDI] = (greg_t)handle;
            registers[REG_RIP] = (greg_t)pending.function->next_retainer;
            return;
        }
    }
    registers[REG_RAX] = (greg_t)pending.result;
    __atomic_store_n(address, pending.covered_byte, __ATOMIC_SEQ_CST);
    pending.breakpoint = NULL;
}

static void break_on_return(struct call call, uint8_t *address)
{
    /* Each time, since LLVM installs its own handler when a driver first compiles. */
    struct sigaction action = {.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO};
    uintptr_t page = (uintptr_t)address & -(uintptr_t)getpagesize();
    if (sigaction(SIGTRAP, &action, NULL) ||
        mprotect((void *)page, 1, PROT_READ | PROT_WRITE | PROT_EXEC))
        abort();
    while ((call.covered_byte = __atomic_exchange_n(address, INT3, __ATOMIC_SEQ_CST)) == INT3)
        sched_yield();
    call.breakpoint = address;
    pending = call;
}

static __attribute__((used)) void *route(const uintptr_t *words, struct function *function)
{
    if (!function->next) {
        function->next_retainer = dlsym(RTLD_NEXT, function->retainer);
        function->next = dlsym(RTLD_NEXT, function->name);
    }
    int index = function->argument;
    struct call call = {.function = function};
    if (index != IN_RESULT)
        call.argument = words[index < REGISTER_WORDS ? index : index + 2];
    /* Devices' wrappers announce calls too, but those do not come here. */
    if (call.argument == next_handle)
        call.slot = next_slot;
    next_slot = NULL;
    /* A call inside an acquire is the runtime's own. */
    if (pending.breakpoint || (index != IN_RESULT && !call.argument))
        return function->next;

    void *return_address = (void *)words[RETURN_WORD];
    call.stack = identify_stack(function, return_address);
    if (strcmp(function->effect, "release") == 0)
        return log_call(&call, call.argument) ? NULL : function->next;
    break_on_return(call, return_address);
    return function->next;
}
