/* profview's command line. */
#pragma once

#include "viewer/export/export.h"
#include "viewer/report/report.h"

enum task {
    TASK_WATCH, /* on the terminal, or printed if there is none */
    TASK_PRINT,
    TASK_EXPORT,
    TASK_STREAM,
    TASK_LIST,
    TASK_CLEAN,
    TASK_NONE, /* the help was shown */
};

struct viewer_options {
    enum task task;
    const char *source;          /* NULL: the newest ring */
    const struct report *report; /* NULL: the default one */
    bool as_json;
    const struct format *format;
    const char *output;
    struct study_choice choice;
};

/* The options borrow from `argv`. Deinit their filter, after a failure too. */
int viewer_options_parse(struct viewer_options *options, int argc, char **argv,
                         struct error *error);
