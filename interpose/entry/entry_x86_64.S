/* The stubs that programs call, and the hooks on the dynamic linker, for x86-64. */
#include "entry/binding.h"

	.text

.macro STUB_TO target, number
	endbr64
	mov $(\number), %r11d
	jmp \target
.endm

#include "entry/stubs.inc"

/* Lays out the words that words.h describes, and calls function(words, number). */
.macro CALL_WITH_WORDS function
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	push %rbx
	push %rbx
	push %r15
	push %r14
	push %r13
	push %r12
	push %r9
	push %r8
	push %rcx
	push %rdx
	push %rsi
	push %rdi
	mov %rsp, %rdi
	mov %r11d, %esi
	call \function
.endm

/* Passes the call on to the address in r11, as if the caller had gone there itself. */
.macro JUMP_WITH_WORDS
	xor %eax, %eax
	pop %rdi
	pop %rsi
	pop %rdx
	pop %rcx
	pop %r8
	pop %r9
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	jmp *%r11
.endm

/*
 * Every call that a loader passes on through a driver's table comes here. Such a call has been
 * recorded already, so it jumps straight to the driver.
 */
	.balign 16
	.type enter_from_pool, @function
enter_from_pool:
	.cfi_startproc
	mov binding_outer@gottpoff(%rip), %rax
	mov %fs:(%rax), %rax
	test %rax, %rax
	jz enter
	lea binding_pool - 8 * POOL_STUB_BIT(%rip), %r10
	mov (%r10, %r11, 8), %r10
	cmpb $0, BINDING_IS_SLOT(%rax)
	jne enter
	cmpb $0, BINDING_IS_SLOT(%r10)
	je enter
	mov BINDING_FUNCTION(%rax), %rax
	cmp BINDING_FUNCTION(%r10), %rax
	jne enter
	/* The loader has now passed the call on, so any further call must come from a callback. */
	mov binding_outer@gottpoff(%rip), %rax
	mov %r10, %fs:(%rax)
	jmp *BINDING_ADDRESS(%r10)
	.cfi_endproc
	.size enter_from_pool, . - enter_from_pool

	.balign 16
	.type enter, @function
enter:
	.cfi_startproc
	CALL_WITH_WORDS shortcut
	mov %rdx, %r11
	test %rdx, %rdx
	jnz 1f
	.cfi_remember_state
	leave
	.cfi_def_cfa %rsp, 8
	ret
1:	.cfi_restore_state
	JUMP_WITH_WORDS
	.cfi_endproc
	.size enter, . - enter

/*
 * The hook on exit. The caller's registers may be all that holds a handle, so they are pushed on
 * the stack, where the search for holders looks. They are laid out as a call's words, and the exit
 * status fills the other places.
 */
	.globl exit
	.type exit, @function
exit:
	.cfi_startproc
	endbr64
	.irp register, rbp, rbx, rdi, r15, r14, r13, r12, rdi, rdi, rdi, rdi, rdi, rdi
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
	mov %rsp, %rdi
	call route_exit
	pop %rdi
	add $96, %rsp
	.cfi_def_cfa_offset 8
	jmp *%rax
	.cfi_endproc
	.size exit, . - exit

/*
 * dlopen, dlsym and their relatives act on behalf of the module that their return address lies in.
 * So a hook only asks route(first, second, third, caller) where to go, and jumps there with the
 * stack untouched.
 */
.macro ROUTED name, route
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
	endbr64
	mov (%rsp), %rcx
	push %rdi
	.cfi_adjust_cfa_offset 8
	push %rsi
	.cfi_adjust_cfa_offset 8
	push %rdx
	.cfi_adjust_cfa_offset 8
	call \route
	pop %rdx
	.cfi_adjust_cfa_offset -8
	pop %rsi
	.cfi_adjust_cfa_offset -8
	pop %rdi
	.cfi_adjust_cfa_offset -8
	jmp *%rax
	.cfi_endproc
	.size \name, . - \name
.endm

	ROUTED dlopen, route_dlopen
	ROUTED dlmopen, route_dlmopen
	ROUTED dlsym, route_dlsym
	ROUTED dlvsym, route_dlvsym

	.section .note.GNU-stack, "", @progbits
