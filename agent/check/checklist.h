/* The layout of --check on stdout: headings, and rows whose text is wrapped to 80 columns. */
#pragma once

#include "common/error.h"

enum mark {
    MARK_NONE, /* a plain fact */
    MARK_YES,
    MARK_NO,
};

void checklist_heading(const char *format, ...) __attribute__((format(printf, 1, 2)));
void checklist_row(enum mark mark, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Under the row before. */
void checklist_fix(const char *fix);
/* A row marked "no", with the fix that follows the error's first semicolon. */
void checklist_failure(const char *name, const struct error *error);
/* Lines to be copied, and so never wrapped. */
void checklist_example(const char *title, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
