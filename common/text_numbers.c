/* Counts, sizes, shares and times, written for people and read back. */
#include "common/text.h"

#include "common/alloc.h"
#include "common/clock.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define SPACES " \t\r\n"
#define DECIMALS "0123456789."

struct short_text text_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    struct short_text out = {0};
    char *at = out.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return out;
}

struct short_text text_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    unsigned unit = 0;
    while (unit + 1 < COUNT_OF(units) && bytes >> (10 * (unit + 1)))
        unit++;
    uint64_t one = (uint64_t)1 << (10 * unit);
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%.*f %s", bytes % one != 0, (double)bytes / (double)one,
             units[unit]);
    return out;
}

struct short_text text_duration(uint64_t ns)
{
    struct short_text out;
    unsigned long seconds = ns / SECOND;
    if (seconds < 60)
        snprintf(out.text, sizeof(out.text), "%.*fs", seconds < 10 ? 2 : 1, (double)ns / 1e9);
    else if (seconds < 3600)
        snprintf(out.text, sizeof(out.text), "%lum%02lus", seconds / 60, seconds % 60);
    else
        snprintf(out.text, sizeof(out.text), "%luh%02lum", seconds / 3600, seconds / 60 % 60);
    return out;
}

struct short_text text_latency(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms"};
    double value = (double)ns;
    size_t unit = 0;
    while (value >= 999.5) {
        value /= 1000;
        if (++unit == COUNT_OF(units))
            return text_duration(ns);
    }
    struct short_text text;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(text.text, sizeof(text.text), "%.*f%s", decimals, value, units[unit]);
    return text;
}

struct short_text text_percent(double share)
{
    if (share > 0 && share < 0.0005)
        return (struct short_text){"<0.1%"};
    if (share < 1 && share > 0.999)
        share = 0.999;
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%.1f%%", share * 100);
    return out;
}

struct short_text text_whole_percent(double share)
{
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%.0f%%", 100 * share);
    return out;
}

struct short_text text_percent_range(double least, double most)
{
    struct short_text out;
    int from = (int)(100 * least + 0.5), to = (int)(100 * most + 0.5);
    snprintf(out.text, sizeof(out.text), from == to ? "%d%%" : "%d%% to %d%%", from, to);
    return out;
}

struct short_text text_change(double share)
{
    struct short_text out = {0};
    if (share >= 0.0005 || share <= -0.0005)
        snprintf(out.text, sizeof(out.text), "%+.1f", share * 100);
    return out;
}

struct short_text text_span(uint64_t ns)
{
    uint64_t minute = 60 * SECOND, hour = 60 * minute;
    uint64_t unit = ns < SECOND        ? MILLISECOND
                    : ns % hour == 0   ? hour
                    : ns % minute == 0 ? minute
                                       : SECOND;
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%g%s", (double)ns / (double)unit,
             unit == MILLISECOND ? "ms"
             : unit == SECOND    ? "s"
             : unit == minute    ? "m"
                                 : "h");
    return out;
}

struct short_text text_moment(uint64_t ns)
{
    unsigned long hundredths = (ns + 5 * MILLISECOND) / (10 * MILLISECOND);
    unsigned long seconds = hundredths / 100;
    struct short_text out;
    int length = seconds < 3600
                     ? snprintf(out.text, sizeof(out.text), "%lu:%02lu", seconds / 60, seconds % 60)
                     : snprintf(out.text, sizeof(out.text), "%lu:%02lu:%02lu", seconds / 3600,
                                seconds / 60 % 60, seconds % 60);
    if (hundredths % 100)
        snprintf(out.text + length, sizeof(out.text) - length, hundredths % 10 ? ".%02lu" : ".%lu",
                 hundredths % 10 ? hundredths % 100 : hundredths % 100 / 10);
    return out;
}

int text_parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                      struct error *error)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || *number < least || *number > most)
        return error_set(error, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text,
                         least, most);
    return 0;
}

struct unit {
    const char *spellings; /* apart by spaces; empty for a bare number */
    uint64_t scale;
};

static bool is_spelled(const struct unit *unit, const char *word, size_t length)
{
    for (const char *at = unit->spellings;; at++) {
        size_t own = strcspn(at, " ");
        if (own == length && strncasecmp(at, word, length) == 0)
            return true;
        at += own;
        if (!*at)
            return false;
    }
}

/* Takes a decimal number and one of the units, which end with an empty entry, and any spaces
 * around those. Returns the unit, or NULL. */
static const struct unit *take_scaled(const char **text, const struct unit *units, double *value)
{
    const char *start = *text + strspn(*text, SPACES);
    char *end;
    double number = strtod(start, &end);
    if (end == start || end != start + strspn(start, DECIMALS))
        return NULL;
    const char *word = end + strspn(end, SPACES);
    size_t length = strcspn(word, DECIMALS SPACES);
    *text = word + length + strspn(word + length, SPACES);
    while (units->spellings && !is_spelled(units, word, length))
        units++;
    *value = number * (double)units->scale;
    return units->spellings ? units : NULL;
}

static bool round_whole(double value, uint64_t *result)
{
    *result = value < 0x1p62 ? (uint64_t)(value + 0.5) : 0;
    return value < 0x1p62;
}

static bool parse_scaled(const char *text, const struct unit *units, uint64_t *result)
{
    double value;
    return take_scaled(&text, units, &value) && !*text && round_whole(value, result);
}

/* As 90s, 1.5min or 1m30s: each part has a unit, smaller than that of the one before. */
static bool parse_parts(const char *text, uint64_t *ns)
{
    static const struct unit units[] = {
        {"d day days", 24 * (3600 * SECOND)},
        {"h hr hrs hour hours", 3600 * SECOND},
        {"m min mins minute minutes", 60 * SECOND},
        {"s sec secs second seconds", SECOND},
        {"ms msec millisecond milliseconds", MILLISECOND},
        {"us \u00b5s usec", MILLISECOND / 1000},
        {0},
    };
    double sum = 0, part;
    const struct unit *next = units;
    do {
        const struct unit *unit = take_scaled(&text, next, &part);
        if (!unit)
            return false;
        sum += part;
        next = unit + 1;
    } while (*text);
    return round_whole(sum, ns);
}

/* Seconds, M:SS or H:MM:SS, with or without a fraction, as text_moment writes them. */
static bool parse_moment(const char *text, uint64_t *ns)
{
    static const struct unit bare_seconds[] = {{"", SECOND}, {0}};
    AUTO_FREE char *copy = alloc_string(text);
    *ns = 0;
    int fields = 0;
    for (char *rest = copy; rest; fields++) {
        uint64_t field;
        if (fields == 3 || *ns > UINT32_MAX * MILLISECOND ||
            !parse_scaled(strsep(&rest, ":"), bare_seconds, &field) ||
            (fields && field >= 60 * SECOND))
            return false;
        *ns = *ns * 60 + field;
    }
    return true;
}

int text_parse_duration(const char *text, uint64_t *ns, struct error *error)
{
    if (!parse_parts(text, ns) && !parse_moment(text, ns))
        return error_set(error, "'%s' is not a time; write it like 500ms, 30s, 1m30s or 2h", text);
    return 0;
}

int text_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const struct unit units[] = {
        {"", 1},
        {"B", 1},
        {"K KB Ki KiB", 1 << 10},
        {"M MB Mi MiB", 1 << 20},
        {"G GB Gi GiB", 1 << 30},
        {0},
    };
    if (!parse_scaled(text, units, bytes))
        return error_set(error, "'%s' is not a size; write it like 64K, 16M or 16MiB", text);
    return 0;
}

int text_parse_rate(const char *text, uint64_t most, uint64_t *hertz, struct error *error)
{
    static const struct unit millihertz[] = {{"", 1000}, {"Hz /s", 1000}, {"k kHz", 1000000}, {0}};
    if (!parse_scaled(text, millihertz, hertz) || *hertz % 1000 || !*hertz || *hertz / 1000 > most)
        return error_set(error,
                         "'%s' is not a whole rate from 1 to %" PRIu64
                         "; write it like 99, 100Hz or 1kHz",
                         text, most);
    *hertz /= 1000;
    return 0;
}

int text_parse_percent(const char *text, double least, double *share, struct error *error)
{
    static const struct unit units[] = {{"", 1}, {"% percent", 1}, {0}};
    const char *rest = text;
    double percent;
    if (!take_scaled(&rest, units, &percent) || *rest || percent < least || percent > 100)
        return error_set(error, "'%s' is not a percentage from %g to 100", text, least);
    *share = percent / 100;
    return 0;
}
