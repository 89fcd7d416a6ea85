#include "common/text_parse.h"

#include "common/alloc.h"
#include "common/clock.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\r\n"
#define DECIMALS "0123456789."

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
