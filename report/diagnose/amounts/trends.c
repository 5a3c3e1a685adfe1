#include "diagnose/amounts/trends.h"

enum {
    /* A short run says nothing about whether growth has stopped. */
    GRACE_MS = 2000,
    /* Kernel launches are not always seen, so a pause this long counts as work. */
    LEAST_PAUSE_MS = 500,
    /* Allows for a last wait or read between the peak and the clean-up. */
    CLOSING_CALLS = 2,
    /* Loading a handle may take a copy, a conversion and a wait. */
    MOST_CALLS_TO_LOAD = 8,
    LEAST_TO_RISE = 3,
};

struct work {
    int64_t during; /* calls while the site grew; `after` is those since its peak */
    int64_t after;
    int64_t during_ms;
    int64_t after_ms;
};

/* The recorder keeps no ledger_activity for sites that make events, and older ledgers have none. */
static bool is_measured(const struct tally *site)
{
    return site->more && site->more->at_peak.calls && site->gauge->peak;
}

static struct work work_until(const struct tally *site, struct ledger_activity end)
{
    struct ledger_activity first = site->more->at_first, peak = site->more->at_peak;
    return (struct work){(int64_t)(peak.calls - first.calls) - ((int64_t)peak.live - first.live),
                         (int64_t)(end.calls - peak.calls) - ((int64_t)peak.live - end.live),
                         (int64_t)peak.ms - first.ms, (int64_t)end.ms - peak.ms};
}

/*
 * Whether enough work followed the peak to show that growth had stopped. The round of work that
 * reached the peak also ends after it, and with few rounds that is much of the work, so this allows
 * for two rounds.
 */
static bool has_levelled(const struct tally *site, struct work work)
{
    int64_t steps = site->gauge->peak < 8 ? site->gauge->peak : 8;
    return work.after > 2 * (work.during / steps) + CLOSING_CALLS ||
           (work.after_ms > LEAST_PAUSE_MS &&
            work.after_ms > 2 * work.during_ms / steps + work.during_ms / 4);
}

/*
 * A rise is not steady if it is one jump at the start, or if it consists of batches that are freed
 * again, even ever larger ones.
 */
static bool rose_steadily(const struct tally *site)
{
    const struct ledger_range *ranges = site->more->ranges;
    uint64_t peak = site->gauge->peak;
    size_t rising = 0;
    while (rising < site->gauge->sample_count && ranges[rising].high < peak)
        rising++;
    bool is_steady = rising >= 4;
    for (size_t i = 0; i < rising; i++)
        is_steady &= 2 * i < rising ? 4 * (uint64_t)ranges[i].high <= 3 * peak
                                    : 4 * (uint64_t)ranges[i].low >= peak;
    return is_steady;
}

bool trend_keeps_growing(const struct recording *recording, const struct tally *site)
{
    return is_measured(site) && site->gauge->peak >= LEAST_TO_GROW && rose_steadily(site) &&
           !has_levelled(site, work_until(site, recording->last_activity));
}

bool trend_grew_with_work(const struct tally *site)
{
    return is_measured(site) &&
           work_until(site, site->more->at_peak).during >= (int64_t)site->gauge->peak - 1;
}

bool trend_is_loaded_once(const struct recording *recording, const struct tally *site)
{
    uint64_t peak = site->gauge->peak;
    if (!is_measured(site) || site->created > peak + peak / 10)
        return false;
    struct work work = work_until(site, recording->last_activity);
    return has_levelled(site, work) &&
           (work.during <= MOST_CALLS_TO_LOAD * (int64_t)peak || work.after >= work.during);
}

bool trend_is_rising_at(const struct tally *site, struct ledger_activity moment, uint64_t count)
{
    if (count < LEAST_TO_RISE || !site->more)
        return false;
    if (!is_measured(site))
        return count >= LEAST_TO_GROW && count + 1 >= site->gauge->peak &&
               site->gauge->created_at_peak + site->gauge->peak / 10 >= site->created;
    if (site->more->at_peak.calls > moment.calls)
        return site->gauge->peak > count;
    return !has_levelled(site, work_until(site, moment));
}

enum trend trend_of(const struct recording *recording, const struct tally *site)
{
    const struct ledger_gauge *gauge = site->gauge;
    if (gauge->peak < LEAST_TO_GROW || trend_is_loaded_once(recording, site))
        return TREND_NONE;
    if (trend_keeps_growing(recording, site))
        return TREND_GROWING;
    /*
     * The site has levelled off if it went on creating, without a new peak, for longer than its
     * usual gap between one record high and the next.
     */
    uint64_t since_peak =
        site->created > gauge->created_at_peak ? site->created - gauge->created_at_peak : 0;
    if (since_peak > site->created / 10 + 2 * (gauge->created_at_peak / gauge->peak))
        return TREND_PLATEAU;
    bool stopped_early = 2 * (uint64_t)gauge->peak_ms + GRACE_MS < recording->process->duration_ms;
    return stopped_early && site->live ? TREND_NONE : TREND_GROWING;
}
