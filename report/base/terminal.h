/* Takes over the screen and keyboard, and gives them back however the program ends. */
#pragma once

#include <stdbool.h>

enum {
    KEY_NONE,
    KEY_QUIT = 256,
    KEY_UP,
    KEY_DOWN,
};

void terminal_enter(void);
void terminal_leave(void);
unsigned terminal_rows(void);

/* Returns KEY_NONE when the time is up, or when the screen needs drawing again. */
int terminal_read_key(int timeout_ms);
