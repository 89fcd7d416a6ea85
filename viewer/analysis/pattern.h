/* A POSIX extended regular expression. Zero-initialise one for none. */
#pragma once

#include "common/error.h"

#include <regex.h>
#include <stdbool.h>

struct pattern {
    char *text;
    bool ignores_case;
    regex_t compiled;
};

/* Replaces what it was. NULL or a failure leaves none. */
int pattern_set(struct pattern *pattern, const char *text, bool ignores_case, struct error *error);
/* For what is typed into a search: it ignores case unless it has a capital, and is taken literally
 * if it is no regular expression. */
void pattern_set_loosely(struct pattern *pattern, const char *text);
void pattern_deinit(struct pattern *pattern);

bool pattern_matches(const struct pattern *pattern, const char *text);
