/* The stubs that programs call, and the hooks on the dynamic linker, for aarch64. */
#include "entry/binding.h"

#define LANDING_PAD hint 34 /* bti c */

	.text

.macro STUB_TO target, number
	LANDING_PAD
	mov w9, #\number
	b \target
.endm

#include "entry/stubs.inc"

/* Lays out the words that words.h describes, and calls function(words, number). */
.macro CALL_WITH_WORDS function
	stp x0, x1, [sp, #-96]!
	.cfi_def_cfa_offset 96
	stp x2, x3, [sp, #16]
	stp x4, x5, [sp, #32]
	stp x6, x7, [sp, #48]
	str x19, [sp, #72]
	stp x29, x30, [sp, #80]
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	add x29, sp, #80
	mov x0, sp
	mov w1, w9
	bl \function
.endm

.macro DROP_WORDS
	ldp x29, x30, [sp, #80]
	add sp, sp, #96
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
.endm

/* Passes the call on to the address in x16, as if the caller had gone there itself. */
.macro JUMP_WITH_WORDS
	ldp x0, x1, [sp]
	ldp x2, x3, [sp, #16]
	ldp x4, x5, [sp, #32]
	ldp x6, x7, [sp, #48]
	DROP_WORDS
	br x16
.endm

	.balign 16
	.type enter, %function
enter_from_pool:
enter:
	.cfi_startproc
	CALL_WITH_WORDS shortcut
	mov x16, x1
	cbnz x1, 1f
	.cfi_remember_state
	DROP_WORDS
	ret
1:	.cfi_restore_state
	JUMP_WITH_WORDS
	.cfi_endproc
	.size enter, . - enter

/*
 * The hook on exit. The caller's registers may be all that holds a handle, so they are pushed on
 * the stack, where the search for holders looks.
 */
	.globl exit
	.type exit, %function
exit:
	.cfi_startproc
	LANDING_PAD
	stp x0, x30, [sp, #-96]!
	.cfi_def_cfa_offset 96
	.cfi_offset x30, -88
	stp x19, x20, [sp, #16]
	stp x21, x22, [sp, #32]
	stp x23, x24, [sp, #48]
	stp x25, x26, [sp, #64]
	stp x27, x28, [sp, #80]
	mov x0, sp
	bl route_exit
	mov x16, x0
	ldp x0, x30, [sp], #96
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	br x16
	.cfi_endproc
	.size exit, . - exit

/*
 * dlopen, dlsym and their relatives act on behalf of the module that their return address lies in.
 * So a hook only asks route(first, second, third, caller) where to go, and jumps there with the
 * link register intact.
 */
.macro ROUTED name, route
	.globl \name
	.type \name, %function
\name:
	.cfi_startproc
	LANDING_PAD
	stp x0, x1, [sp, #-32]!
	.cfi_def_cfa_offset 32
	stp x2, x30, [sp, #16]
	.cfi_offset x30, -8
	mov x3, x30
	bl \route
	mov x16, x0
	ldp x2, x30, [sp, #16]
	ldp x0, x1, [sp], #32
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	br x16
	.cfi_endproc
	.size \name, . - \name
.endm

	ROUTED dlopen, route_dlopen
	ROUTED dlmopen, route_dlmopen
	ROUTED dlsym, route_dlsym
	ROUTED dlvsym, route_dlvsym

	.section .note.GNU-stack, "", %progbits
