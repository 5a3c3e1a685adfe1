/* Leaks events beneath frames that only assembly makes. */
#include "opencl_setup.h"

void counted_from_rbx(void (*)(void)), without_table(void (*)(void)),
    with_wrong_table(void (*)(void));

#define FUNCTION(name, body)                                                             \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" body "\nret\n.size " #name \
            ", . - " #name)

FUNCTION(counted_from_rbx,
         ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
         "mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-64, %rsp; call *%rdi;"
         "mov %rbx, %rsp; pop %rbx; .cfi_endproc");
FUNCTION(without_table, "push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave");
FUNCTION(with_wrong_table, ".cfi_startproc; push %rax; .cfi_def_cfa_offset 0x40000000; call *%rdi;"
                           "pop %rax; .cfi_endproc");

static struct gpu gpu;

static void leak(void)
{
    REQUIRE(NEW_EVENT(gpu));
}

int main(void)
{
    gpu = gpu_open();
    for (int i = 0; i < 5; i++) {
        counted_from_rbx(leak);
        without_table(leak);
        with_wrong_table(leak);
    }
    gpu_close(gpu);
}
