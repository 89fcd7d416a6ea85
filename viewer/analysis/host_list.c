#include "viewer/analysis/host_list.h"

#include <stdint.h>
#include <string.h>

#define DIGITS "0123456789"
#define SPACES " \t\r\n"
#define DIGITS_MAX 18

struct range {
    uint64_t first, last;
    size_t width; /* numbers are padded with zeros to this */
};

static uint64_t number_of(const char *digits, size_t count)
{
    uint64_t number = 0;
    while (count--)
        number = number * 10 + (*digits++ - '0');
    return number;
}

/* Takes "04" or "01-04". Returns what follows it, or NULL. */
static const char *take_range(const char *text, struct range *range)
{
    size_t width = strspn(text, DIGITS);
    const char *last = text[width] == '-' ? text + width + 1 : text;
    size_t last_width = strspn(last, DIGITS);
    if (!width || !last_width || width > DIGITS_MAX || last_width > DIGITS_MAX)
        return NULL;
    *range = (struct range){number_of(text, width), number_of(last, last_width), width};
    return range->first <= range->last ? last + last_width : NULL;
}

/* Returns what follows the first name, or NULL if that is empty or ill-formed. */
static const char *skip_name(const char *list)
{
    const char *at = list;
    for (struct range range; *(at += strcspn(at, ",[]" SPACES)) == '['; at++) {
        do
            at = take_range(at + 1, &range);
        while (at && *at == ',');
        if (!at || *at != ']')
            return NULL;
    }
    return at == list || *at == ']' ? NULL : at;
}

/* From the end of a name to the start of the next. Returns NULL at the end of the list. */
static const char *next_name(const char *end)
{
    end += strspn(end, SPACES);
    return !*end ? NULL : *end == ',' ? end + 1 + strspn(end + 1, SPACES) : end;
}

bool host_list_is_sound(const char *list)
{
    for (list += strspn(list, SPACES); list; list = next_name(list))
        if (!(list = skip_name(list)))
            return false;
    return true;
}

static bool ranges_have(const char *bracket, const char *digits, size_t count)
{
    uint64_t number = number_of(digits, count);
    struct range range;
    for (const char *at = bracket; *at != ']' && (at = take_range(at + 1, &range));)
        if (range.first <= number && number <= range.last &&
            (count == range.width || (count > range.width && *digits != '0')))
            return true;
    return false;
}

/* A bracket stands for all the digits that come next. */
static bool name_matches(const char *name, const char *host)
{
    for (; *name && !strchr("," SPACES, *name); name++) {
        if (*name != '[') {
            if (*name != *host++)
                return false;
            continue;
        }
        size_t count = strspn(host, DIGITS);
        if (!count || count > DIGITS_MAX || !ranges_have(name, host, count))
            return false;
        host += count;
        name += strcspn(name, "]");
    }
    return !*host || *host == '.';
}

bool host_list_has(const char *list, const char *host)
{
    if (strcmp(list, host) == 0)
        return true;
    list += strspn(list, SPACES);
    for (const char *end; list && (end = skip_name(list)); list = next_name(end))
        if (name_matches(list, host))
            return true;
    return false;
}
