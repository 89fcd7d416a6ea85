#include "viewer/analysis/pattern.h"

#include "common/alloc.h"
#include "common/buffer.h"

void pattern_deinit(struct pattern *pattern)
{
    if (pattern->text)
        regfree(&pattern->compiled);
    free(pattern->text);
    pattern->text = NULL;
}

int pattern_set(struct pattern *pattern, const char *text, bool ignores_case, struct error *error)
{
    pattern_deinit(pattern);
    if (!text)
        return 0;
    int failure = regcomp(&pattern->compiled, text,
                          REG_EXTENDED | REG_NOSUB | (ignores_case ? REG_ICASE : 0));
    if (failure) {
        char cause[128];
        regerror(failure, &pattern->compiled, cause, sizeof(cause));
        return error_set(error, "'%s' is not a regular expression: %s", text, cause);
    }
    pattern->text = alloc_string(text);
    pattern->ignores_case = ignores_case;
    return 0;
}

void pattern_set_loosely(struct pattern *pattern, const char *text)
{
    bool ignores_case = !strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    struct error ignored;
    if (pattern_set(pattern, *text ? text : NULL, ignores_case, &ignored) == 0)
        return;
    AUTO_BUFFER struct buffer literal = {0};
    for (; *text; text++)
        buffer_printf(&literal, "%s%c", strchr("\\^$.[|()*+?{", *text) ? "\\" : "", *text);
    pattern_set(pattern, buffer_text(&literal), ignores_case, &ignored);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return pattern->text && regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}
