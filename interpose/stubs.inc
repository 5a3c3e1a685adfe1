/* The exported stubs and the pool, made from the STUB macro of the file that includes this. */

.macro EXPORT_STUB name, number
	.balign STUB_SIZE
	.globl \name
	.type \name, %function
\name:
	STUB \number
	.size \name, . - \name
.endm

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
