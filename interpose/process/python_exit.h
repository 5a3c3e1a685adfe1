/*
 * Gets a callback from CPython when the interpreter starts to exit. CPython destroys its objects
 * before it calls exit, which is too late to search them for holders.
 */
#pragma once

/* If an interpreter is running, registers at_exit with its atexit module. Never takes the GIL. */
void python_exit_watch(void (*at_exit)(void));
