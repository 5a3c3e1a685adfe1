/* Calls a function on another stack, since a fiber or a signal handler may have too little left. */
#pragma once

/* `top` must be aligned to 16 bytes. Block signals first, or their handlers run there too. */
void other_stack_call(void *argument, void (*function)(void *), void *top);
