/* CPython takes its objects apart before it calls exit, so it has to be asked to tell us earlier.
 */
#pragma once

/* If an interpreter is running, has it call this among its atexit functions. Never takes the GIL.
 */
void python_exit_watch(void (*at_exit)(void));
