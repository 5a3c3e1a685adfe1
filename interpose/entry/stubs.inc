/* The exported stubs and the pool, made from the STUB_TO macro of the file that includes this. */
#include "entry/libc/hooks.h"

.macro STUB number
	.balign STUB_SIZE
	STUB_TO enter, \number
.endm

/*
 * The symbol's size stays 0. If a program copies a library's variable of this name, the dynamic
 * linker then copies none of our code into it, and prints no warning.
 */
.macro EXPORT_STUB name, number
	.balign STUB_SIZE
	.globl \name
	.type \name, %function
\name:
	STUB \number
.endm

.macro LIBC_STUB name, symbol, version
	.globl versioned_\name
	.type versioned_\name, %function
versioned_\name:
	STUB_TO hook_\name, 0
	.size versioned_\name, . - versioned_\name
	.symver versioned_\name, \symbol\()@\version
.endm

#define DEFINE_LIBC_STUB(name, version) LIBC_STUB name, name, version;
#define DEFINE_REPLACED_STUB(name, version) LIBC_STUB replaced_##name, name, version;
	.cfi_startproc
	LIBC_HOOKS(DEFINE_LIBC_STUB)
	REPLACED_LIBC_HOOKS(DEFINE_REPLACED_STUB)
	.cfi_endproc

/* Nothing ever binds to these. scripts/hide_from_musl.py says what they are for. */
	.pushsection .rodata
	.irp name, stdin, __libc_start_main
	.globl \name
	.type \name, %object
\name:
	.byte 0
	.size \name, 1
	.endr
	.popsection

	.pushsection refaudit_exports, "ax", %progbits
	.cfi_startproc
#include "api_exports.inc"
	.cfi_endproc
	.popsection

	.pushsection refaudit_pool, "ax", %progbits
	.cfi_startproc
	.set next_number, POOL_STUB_BIT
	.rept POOL_STUBS
	.balign STUB_SIZE
	STUB_TO enter_from_pool, next_number
	.set next_number, next_number + 1
	.endr
	.cfi_endproc
	.popsection
