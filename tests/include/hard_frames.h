/* Functions whose frames only assembly makes. Each calls its argument, or traps once. */
#pragma once

typedef void caller(void (*)(void));
caller with_expression, with_endless_expression, with_wild_expression, with_only_frame_pointer,
    with_nothing;
void traps_at_once(void), traps_later(void), traps_with_return_in_register(void),
    bare_signal_return(void);

#define FUNCTION(name, body)                                                             \
    __asm__(".text\n.type " #name ", %function\n" #name ":\n" body "\nret\n.size " #name \
            ", . - " #name)
#define WITH_TABLE(body) ".cfi_startproc;" body "; .cfi_endproc"

#ifdef __aarch64__
#define STACK_POINTER_PLUS "0x8f"
#define TRAP ".inst 0"
#define CALLS(rule)                                                                         \
    WITH_TABLE("stp x29, x30, [sp, #-16]!; .cfi_offset x29, -16; .cfi_offset x30, -8;" rule \
               "; blr x0; ldp x29, x30, [sp], #16")
FUNCTION(with_only_frame_pointer,
         "stp x29, x30, [sp, #-64]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #64");
FUNCTION(with_nothing, "stp x29, x30, [sp, #-16]!; mov x29, #1; blr x0; ldp x29, x30, [sp], #16");
FUNCTION(traps_with_return_in_register,
         WITH_TABLE("mov x9, x30; .cfi_register x30, x9; mov x30, #0;" TRAP "; mov x30, x9"));
FUNCTION(bare_signal_return, "mov x8, #139; svc #0");
#else
#define STACK_POINTER_PLUS "0x77"
#define TRAP "ud2"
#define CALLS(rule) WITH_TABLE("push %rax;" rule "; call *%rdi; pop %rax")
FUNCTION(with_only_frame_pointer, "push %rbp; mov %rsp, %rbp; sub $48, %rsp; call *%rdi; leave");
FUNCTION(with_nothing, "push %rbp; mov $1, %ebp; call *%rdi; pop %rbp");
FUNCTION(traps_with_return_in_register,
         WITH_TABLE("pop %r11; .cfi_def_cfa_offset 0; .cfi_register rip, r11;" TRAP "; push %r11"));
FUNCTION(bare_signal_return, "mov $15, %rax; syscall");
#endif

/* The frame's top is the stack pointer plus 2 times 8; a jump to itself; and the word at 8. */
FUNCTION(with_expression,
         CALLS(".cfi_escape 0x0f, 6, " STACK_POINTER_PLUS ", 0, 0x32, 0x38, 0x1e, 0x22"));
FUNCTION(with_endless_expression, CALLS(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff"));
FUNCTION(with_wild_expression, CALLS(".cfi_escape 0x0f, 2, 0x38, 0x06"));
FUNCTION(traps_later, WITH_TABLE("nop;" TRAP));
FUNCTION(traps_at_once, WITH_TABLE(TRAP));
