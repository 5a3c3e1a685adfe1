/* See other_stack.h. The frame pointer leads debuggers back to the first stack. */
	.text
	.globl other_stack_call
	.hidden other_stack_call
	.type other_stack_call, %function
	.balign 16
other_stack_call:
	.cfi_startproc
#ifdef __aarch64__
	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov x29, sp
	.cfi_def_cfa_register x29
	mov sp, x2
	blr x1
	mov sp, x29
	ldp x29, x30, [sp], #16
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa sp, 0
#else
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov %rdx, %rsp
	call *%rsi
	leave
	.cfi_def_cfa %rsp, 8
#endif
	ret
	.cfi_endproc
	.size other_stack_call, . - other_stack_call

	.section .note.GNU-stack, "", %progbits
