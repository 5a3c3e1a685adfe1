/* The exported stubs and the pool, made from the STUB_TO macro of the file that includes this. */
#include "exec_hooks.h"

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

#define DEFINE_EXEC_STUB(name, command, environment) EXEC_STUB name;
	.set exec_number, 0
	.cfi_startproc
	EXEC_FUNCTIONS(DEFINE_EXEC_STUB)
	.cfi_endproc

	.balign STUB_SIZE
	.globl export_stubs, pool_stubs
	.hidden export_stubs, pool_stubs
	.cfi_startproc
export_stubs:
#include "api_exports.inc"
	.balign STUB_SIZE
pool_stubs:
	.set next_number, POOL_STUB_BIT
	.rept POOL_STUBS
	STUB next_number
	.set next_number, next_number + 1
	.endr
	.cfi_endproc
