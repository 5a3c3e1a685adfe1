#include "render/peak_changes.h"

#include "base/text.h"
#include "model/places.h"
#include "render/renderers.h"

static const char *state_of(uint64_t before, uint64_t after)
{
    return before == after  ? "same"
           : !before        ? "new"
           : !after         ? "gone"
           : after > before ? "grew"
                            : "shrank";
}

static const char *signed_step(uint64_t before, uint64_t after)
{
    return pool_format("%c%s", after < before ? '-' : '+',
                       text_bytes(peaks_distance(before, after)));
}

static const char *held_text(struct held_bytes held)
{
    return pool_format("%s%s", held.is_bound ? "at most " : "", text_bytes(held.bytes));
}

static const char *line_text(const struct holding_change *line)
{
    return pool_format("  %-6s %s%s of %s (%s -> %s) from %s at %s",
                       state_of(line->before.bytes, line->after.bytes),
                       signed_step(line->before.bytes, line->after.bytes),
                       line->before.is_bound || line->after.is_bound ? " or more" : "",
                       line->holding->type, held_text(line->before), held_text(line->after),
                       line->holding->call, place_with_function(&line->holding->site));
}

static void put_line(FILE *out, const char *text)
{
    text_print_for_log(out, text);
    fputc('\n', out);
}

void peak_changes_as_text(FILE *out, peak_changes changes)
{
    struct map_entry *shown = NULL;
    FOR_EACH(change, changes) {
        put_line(out, pool_format("%-6s %s at the peak of %s (%s -> %s)",
                                  state_of(change->before, change->after),
                                  signed_step(change->before, change->after),
                                  change->type ? change->type : "all memory",
                                  text_bytes(change->before), text_bytes(change->after)));
        /* A type often peaks when all memory does, and its lines would then only repeat. */
        FOR_EACH(line, change->lines) {
            const char *text = line_text(line);
            if (map_add(&shown, hash_text(0, text), 0))
                put_line(out, text);
        }
    }
}

static void put_held(struct json *json, const char *side, struct held_bytes held)
{
    json_put_optional(json, pool_format("%s_bytes", side), !held.is_bound, held.bytes);
    if (held.is_bound)
        json_put_number(json, pool_format("%s_bytes_at_most", side), held.bytes);
}

void peak_changes_as_json(struct json *json, peak_changes changes)
{
    json_open(json, "peaks", '[');
    FOR_EACH(change, changes) {
        json_open(json, NULL, '{');
        json_put_string(json, "change", state_of(change->before, change->after));
        json_put_string(json, "type", change->type);
        json_put_number(json, "old_bytes", change->before);
        json_put_number(json, "new_bytes", change->after);
        json_open(json, "lines", '[');
        FOR_EACH(line, change->lines) {
            json_open(json, NULL, '{');
            json_put_string(json, "change", state_of(line->before.bytes, line->after.bytes));
            json_put_string(json, "type", line->holding->type);
            json_put_string(json, "call", line->holding->call);
            put_held(json, "old", line->before);
            put_held(json, "new", line->after);
            render_json_frame(json, "site", &line->holding->site);
            json_close(json, '}');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

const char *peak_changes_summary(peak_changes changes)
{
    const struct peak_change *first = changes.items;
    if (!changes.count || first->before == first->after)
        return changes.count ? "; other lines held the memory at its peak" : "";
    return pool_format("; the peak of %s %s by %s", first->type ? first->type : "all memory",
                       first->after > first->before ? "grew" : "shrank",
                       text_bytes(peaks_distance(first->before, first->after)));
}
