/* Runs code that needs more stack than a fiber or a signal handler may have left. */
#pragma once

/* The top is aligned to 16 bytes. Hold signals back meanwhile, or their handlers run there too. */
void other_stack_call(void *argument, void (*function)(void *), void *top);
