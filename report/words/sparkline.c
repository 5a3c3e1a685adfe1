#include "words/sparkline.h"

#include <string.h>

const char *sparkline(timeline all, size_t width)
{
    static const char bars[][4] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const struct series *busiest = NULL;
    FOR_EACH(series, all)
        if (!busiest || (*series)->peak > busiest->peak)
            busiest = *series;
    if (!busiest || !busiest->peak || busiest->count < width)
        return NULL;

    char *text = pool_allocate(width, sizeof *bars), *end = text;
    for (size_t column = 0; column < width; column++) {
        uint64_t highest = 0;
        for (size_t i = column * busiest->count / width; i < (column + 1) * busiest->count / width;
             i++)
            if (busiest->samples[i].high > highest)
                highest = busiest->samples[i].high;
        uint64_t level = highest ? (highest * COUNT_OF(bars) - 1) / busiest->peak : 0;
        end = stpcpy(end, bars[level < COUNT_OF(bars) ? level : COUNT_OF(bars) - 1]);
    }
    return text;
}
