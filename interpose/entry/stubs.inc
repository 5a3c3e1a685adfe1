/* The exported stubs and the pool, made from the STUB_TO macro of the file that includes this. */
#include "entry/exec_hooks.h"

.macro STUB number
	.balign STUB_SIZE
	STUB_TO enter, \number
.endm

.macro EXPORT_STUB name, number
	.balign STUB_SIZE
	.globl \name
	.type \name, %function
\name:
	STUB \number
	.size \name, . - \name
.endm

.macro EXEC_STUB name
	.globl \name
	.type \name, %function
\name:
	STUB_TO watch_exec, exec_number
	.size \name, . - \name
	.set exec_number, exec_number + 1
.endm

#define DEFINE_EXEC_STUB(name, ...) EXEC_STUB name;
	.set exec_number, 0
	.cfi_startproc
	EXEC_FUNCTIONS(DEFINE_EXEC_STUB)
	.cfi_endproc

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
