#include "common/cli.h"

#include "common/alloc.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <strings.h>

#define FIRST_CODE 256 /* getopt's code for an option without a letter is this plus its index */

static const char *const *choice_at(const struct choices *choices, size_t index)
{
    return (const void *)((const char *)choices->entries + index * choices->entry_size);
}

static void add_choices(struct buffer *out, const struct choices *choices)
{
    for (size_t i = 0; i < choices->count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", *choice_at(choices, i));
}

const void *choices_find(const struct choices *choices, const char *name, struct error *error)
{
    for (size_t i = 0; i < choices->count; i++)
        if (strcasecmp(*choice_at(choices, i), name) == 0)
            return choice_at(choices, i);
    AUTO_BUFFER struct buffer valid = {0};
    add_choices(&valid, choices);
    error_format(error, "unknown %s '%s'; choose from: %s", choices->noun, name,
                 buffer_text(&valid));
    return NULL;
}

static void print_option(const struct cli_option *option)
{
    AUTO_BUFFER struct buffer line = {0};
    if (option->letter)
        buffer_printf(&line, "  -%c, --%s", option->letter, option->name);
    else
        buffer_printf(&line, "      --%s", option->name);
    if (option->value)
        buffer_printf(&line, " %s", option->value);
    buffer_printf(&line, "%*s%s", line.size < 26 ? 27 - (int)line.size : 1, "", option->help);
    if (option->choices) {
        buffer_add_string(&line, ": ");
        add_choices(&line, option->choices);
    }
    puts(buffer_text(&line));
}

static void print_help(const struct cli *cli)
{
    printf("%s\nOptions:\n", cli->usage);
    for (size_t i = 0; i < cli->option_count; i++)
        print_option(&cli->options[i]);
    print_option(&(struct cli_option){.letter = 'h', .name = "help", .help = "show this help"});
}

static int code_of(const struct cli *cli, size_t index)
{
    return cli->options[index].letter ? cli->options[index].letter : FIRST_CODE + (int)index;
}

static const struct cli_option *option_of(const struct cli *cli, int code)
{
    for (size_t i = 0; i < cli->option_count; i++)
        if (code_of(cli, i) == code)
            return &cli->options[i];
    return NULL;
}

static int explain_refusal(const struct cli *cli, const char *word, struct error *error)
{
    const char *program = program_invocation_short_name;
    const struct cli_option *option = option_of(cli, optopt);
    if (option && option->value)
        return error_set(error, "%s needs a value: --%s %s", word, option->name, option->value);
    if (option)
        return error_set(error, "--%s takes no value", option->name);
    if (optopt)
        return error_set(error, "unknown option '-%c'; see %s --help", optopt, program);
    return error_set(error, "unknown option '%s'; see %s --help", word, program);
}

/* Whether getopt took `word` as an abbreviation. A script that relied on one would break as soon
 * as a new option made it ambiguous. */
static bool is_abbreviated(const char *word, const char *name)
{
    return strcspn(word + 2, "=") != strlen(name);
}

int cli_parse(const struct cli *cli, int argc, char **argv, void *settings, struct error *error)
{
    AUTO_FREE struct option *longs = alloc_zeroed((cli->option_count + 2) * sizeof(*longs));
    AUTO_BUFFER struct buffer letters = {0};
    buffer_add_string(&letters, cli->operands_end_options ? "+:h" : ":h");
    for (size_t i = 0; i < cli->option_count; i++) {
        const struct cli_option *option = &cli->options[i];
        longs[i] = (struct option){option->name, option->value != NULL, NULL, code_of(cli, i)};
        if (option->letter)
            buffer_printf(&letters, "%c%s", option->letter, option->value ? ":" : "");
    }
    longs[cli->option_count] = (struct option){"help", no_argument, NULL, 'h'};

    optind = 0;
    for (;;) {
        int long_index = -1;
        int code = getopt_long(argc, argv, buffer_text(&letters), longs, &long_index);
        if (code == -1)
            return optind;
        if (code == 'h') {
            print_help(cli);
            return CLI_HELP_SHOWN;
        }
        const struct cli_option *option = option_of(cli, code);
        if (!option)
            return explain_refusal(cli, argv[optind - 1], error);
        const char *word = argv[optind - 1 - (optarg == argv[optind - 1])];
        if (long_index >= 0 && is_abbreviated(word, option->name))
            return error_set(error, "unknown option '%s'; did you mean --%s?", word, option->name);
        if (option->apply(settings, optarg, error) < 0)
            return error_set(error, "--%s: %s", option->name, error->text);
    }
}
