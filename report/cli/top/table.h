/* Prints `top`'s table as text: a header, a row for each site, and remarks. */
#pragma once

#include "cli/top/view.h"

#include <stdio.h>

/* On a screen, lines are styled, and only the first few remarks are shown. */
void table_print(FILE *out, const struct view *view, size_t first, size_t count, bool is_screen);

/* The lines that the table takes on a screen besides its rows. */
size_t table_other_lines(const struct view *view);

void table_print_line(FILE *out, const char *style, const char *text, const char *ending);
