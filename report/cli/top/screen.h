/* Shows `top`'s table on a terminal, with keys to select a row and to sort. */
#pragma once

#include "cli/top/view.h"

/* Returns when the user quits or the program ends. The interval is in seconds. */
void screen_watch(struct view *view, double interval);
