/* Counts, sizes, shares and times, written for people and read back. */
#include "common/text.h"

#include "common/alloc.h"
#include "common/clock.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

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
    const char *suffix;
    uint64_t scale;
};

/* A decimal number and one of the units, which end with an empty entry. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *result)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return false;
    for (; units->suffix; units++) {
        double scaled = number * (double)units->scale + 0.5;
        if (strcasecmp(end, units->suffix) == 0 && scaled < 0x1p62) {
            *result = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

/* M:SS or H:MM:SS, with or without a fraction, as text_moment writes them. */
static bool parse_moment(const char *text, uint64_t *ns)
{
    static const struct unit plain[] = {{"", SECOND}, {0}};
    AUTO_FREE char *copy = alloc_string(text);
    *ns = 0;
    int fields = 0;
    for (char *rest = copy; rest; fields++) {
        uint64_t field;
        if (fields == 3 || *ns > UINT32_MAX * MILLISECOND ||
            !parse_scaled(strsep(&rest, ":"), plain, &field) || (fields && field >= 60 * SECOND))
            return false;
        *ns = *ns * 60 + field;
    }
    return true;
}

int text_parse_duration(const char *text, uint64_t *ns, struct error *error)
{
    static const struct unit units[] = {
        {"", SECOND},       {"ms", MILLISECOND},  {"s", SECOND},
        {"m", 60 * SECOND}, {"h", 3600 * SECOND}, {0},
    };
    if (!parse_scaled(text, units, ns) && !parse_moment(text, ns))
        return error_set(error, "'%s' is not a time; write it like 500ms, 30s, 5m or 2h", text);
    return 0;
}

int text_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const struct unit units[] = {
        {"", 1},
        {"K", 1 << 10},
        {"KB", 1 << 10},
        {"KiB", 1 << 10},
        {"M", 1 << 20},
        {"MB", 1 << 20},
        {"MiB", 1 << 20},
        {"G", 1 << 30},
        {"GB", 1 << 30},
        {"GiB", 1 << 30},
        {0},
    };
    if (!parse_scaled(text, units, bytes))
        return error_set(error, "'%s' is not a size; write it like 64K, 16M or 16MiB", text);
    return 0;
}
