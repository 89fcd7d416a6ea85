#include "viewer/classify/function_class.h"

#include "common/text.h"

#include <ctype.h>

/* The longest ending, with its underscore; zero if there is none. */
static size_t overload_ending(const char *name)
{
    if (text_matches_any_glob(name, overload_lookalikes))
        return 0;
    for (const char *at = name + 1; *name && (at = strchr(at, '_')); at++)
        if (text_matches_any_glob(at + 1, overload_endings) && at > name + strspn(name, "_"))
            return strlen(at);
    return 0;
}

size_t length_without_overload(struct span bytes)
{
    AUTO_FREE char *name = alloc_copy(bytes.data, bytes.size);
    for (char *at = name; *at; at++)
        if (at > name && at[0] == '_' && isupper((unsigned char)at[1]))
            at[0] = at[1] = '\0';
    for (size_t ending; (ending = overload_ending(name));)
        name[strlen(name) - ending] = '\0';
    return strlen(name);
}

/* In a mangled name each part follows its length. */
static uint32_t operator_name(struct profile *profile, const struct rule *rule, const char *symbol)
{
    char *rest;
    size_t length = strtoul(symbol + strcspn(rule->what, "*"), &rest, 10);
    struct span name = {(const uint8_t *)rest, strnlen(rest, length)};
    if (strcmp(rule->operator_prefix, "aten::") == 0)
        name.size = length_without_overload(name);
    const char *wrapper = memmem(name.data, name.size, "_ad_func", strlen("_ad_func"));
    AUTO_FREE char *text =
        alloc_printf("%s%.*s", rule->operator_prefix,
                     (int)(wrapper ? (size_t)(wrapper - rest) : name.size), rest);
    return name.size ? profile_add_string(profile, span_of_string(text)) : 0;
}

/* Of "build.<locals>.Block.forward", Block. */
static uint32_t class_name(struct profile *profile, const char *method)
{
    const char *end = strrchr(method, '.'), *dot = memrchr(method, '.', end - method);
    const char *start = dot ? dot + 1 : method;
    return *start == '<'
               ? 0
               : profile_add_string(profile, (struct span){(const uint8_t *)start, end - start});
}

struct function_class function_classify(struct profile *profile, struct names *names,
                                        uint32_t function_id)
{
    const struct profile_function *function = &profile->functions.items[function_id];
    bool is_python = function->kind == RING_FRAME_PYTHON;
    struct function_class meaning = {.is_known = true};
    if (!is_python && function->kind != RING_FRAME_NATIVE)
        return meaning;
    struct python_path path =
        is_python ? profile_python_path(profile, function_id) : (struct python_path){0};
    const char *place =
        is_python ? path.module : text_basename(profile_path_of(profile, function_id));
    meaning.is_own = is_python && path.origin == PYTHON_USER;
    for (const struct rule *rule = rules; rule < rules + rule_count; rule++) {
        if (is_python == (rule->place == IN_NATIVE) ||
            (rule->place == IN_OWN_PYTHON && !meaning.is_own) ||
            !text_matches_any_glob(place, rule->where))
            continue;
        const char *name = names_symbol(names, function_id);
        if (!text_matches_any_glob(name, rule->what))
            continue;
        meaning.phase = rule->phase;
        meaning.marks = rule->marks;
        meaning.name = rule->marks & MARK_OPERATOR ? operator_name(profile, rule, name)
                       : rule->marks & MARK_MODULE ? class_name(profile, name)
                                                   : 0;
        break;
    }
    return meaning;
}
