/* Declares the renderer of each output format. Each has a file here, and a row in formats.c. */
#pragma once

#include "base/json_writer.h"
#include "model/options.h"

#include <stdio.h>

typedef void renderer(FILE *out, const struct report *report, const struct options *options);

renderer render_text, render_json, render_html, render_sarif, render_junit, render_github,
    render_folded, render_folded_bytes, render_memcheck, render_rules, render_baseline,
    render_prometheus, render_trace;

/* The text report's last lines. */
void render_summary(FILE *out, const struct report *report);

/* The report's operations must be sorted by time. */
void render_chrome_trace(FILE *out, const struct report *report);

void render_json_pools(struct json *json, const char *key, const struct report *report);
void render_json_frame(struct json *json, const char *key, const struct frame *frame);
