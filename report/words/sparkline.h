/* Draws a timeline as one line of block characters. */
#pragma once

#include "model/model.h"

/* Draws the series with the highest peak, as pooled text. NULL if it has too few samples. */
const char *sparkline(timeline all, size_t width);
