/* All that is known of frameworks: what it means that a function is running. To add a framework,
 * add rows to the table in rules.c, and its folder to that in common/python_path.c. */
#pragma once

#include "frameworks/phase.h"

#include <stddef.h>

enum mark {
    MARK_OPERATOR = 1 << 0,  /* named by what the first * of the rule's pattern matches */
    MARK_MODULE = 1 << 1,    /* a method of a module's class */
    MARK_NO_MODULE = 1 << 2, /* the next one that looks like that is not */
    MARK_LOADER = 1 << 3,    /* the loop of a process or thread that only loads data */
    MARK_AUTOGRAD = 1 << 4,  /* the loop of a thread that runs backward for another */
    MARK_GPU_WAIT = 1 << 5,
    MARK_LAUNCH = 1 << 6,
    MARK_DRIVER = 1 << 7,
    MARK_GUESS = 1 << 8,       /* from a common name, which proves nothing */
    MARK_FALLBACK = 1 << 9,    /* its phase holds only outside all others */
    MARK_LOADING = 1 << 10,    /* a feeder is at work, even if it sleeps */
    MARK_QUEUE_WAIT = 1 << 11, /* a wait for what another thread or process makes */
    /* Not for rules. */
    MARK_COLLECTIVE = 1 << 12, /* communication, even within a stronger phase */
    MARK_TRAINS = 1 << 13,     /* what only a training job does */
    MARK_NATIVE = 1 << 14,     /* without any native frame, an operator may be running unseen */
    MARK_GAP = 1 << 15,        /* frames may be missing inside the innermost Python one */
};

enum rule_place {
    IN_PYTHON,     /* `where` is for the file's path within its library: see python_path.h */
    IN_OWN_PYTHON, /* outside installed packages and the standard library */
    IN_NATIVE,     /* `where` is for the library's file name, and `what` for the raw symbol */
};

/* Patterns are the shell's, with | between alternatives. */
struct rule {
    enum rule_place place;
    const char *where, *what;
    enum phase phase;
    unsigned marks;
    const char *operator_prefix;
};

/* The first row that matches decides. */
extern const struct rule rules[];
extern const size_t rule_count;

/* How the names of PyTorch's overloads end, where they do not begin with a capital. */
extern const char overload_endings[], overload_lookalikes[];
