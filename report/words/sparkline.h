/* Draws a timeline as one line of block characters. */
#pragma once

#include "model/model.h"

/* The shape of the busiest series, in pooled text; NULL if it has too few samples to have one. */
const char *sparkline(timeline all, size_t width);
