/* Command lines described by tables, from which parsing, --help, the errors for unknown names, the
 * man pages and the completions all come. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

/* An array of structs whose first member is `const char *name`. */
struct choices {
    const char *noun;
    const void *entries;
    size_t count, entry_size;
};

#define CHOICES(noun, table)                                                \
    {                                                                       \
        noun, table, sizeof(table) / sizeof((table)[0]), sizeof((table)[0]) \
    }

/* The entry of that name, in any case; else NULL and an error that lists the valid names. */
const void *choices_find(const struct choices *choices, const char *name, struct error *error);

struct cli_option {
    char letter; /* zero for none */
    const char *name;
    const char *value; /* what the help calls its argument; NULL if it takes none */
    const char *help;
    int (*apply)(void *settings, const char *value, struct error *error);
    const struct choices *choices; /* listed in the help */
};

struct cli {
    const char *usage;
    const struct cli_option *options;
    size_t option_count;
    bool operands_end_options;
};

#define CLI_HELP_SHOWN 0 /* or the version */

/* Applies the options to `settings`. Returns the index of the first operand, CLI_HELP_SHOWN,
 * or -1. */
int cli_parse(const struct cli *cli, int argc, char **argv, void *settings, struct error *error);
