#include "viewer/options.h"

static int set_task(struct viewer_options *options, enum task task, struct error *error)
{
    if (options->task != TASK_WATCH && options->task != task)
        return error_set(
            error, "choose only one of --list, --clean, --print, --stream, and an export (-o, -f)");
    options->task = task;
    return 0;
}

static int set_list(void *options, const char *value, struct error *error)
{
    (void)value;
    return set_task(options, TASK_LIST, error);
}

static int set_clean(void *options, const char *value, struct error *error)
{
    (void)value;
    return set_task(options, TASK_CLEAN, error);
}

static int set_stream(void *options, const char *value, struct error *error)
{
    (void)value;
    return set_task(options, TASK_STREAM, error);
}

static int set_print(void *settings, const char *value, struct error *error)
{
    struct viewer_options *options = settings;
    options->report = choices_find(&report_choices, value, error);
    return options->report ? set_task(options, TASK_PRINT, error) : -1;
}

static int set_format(void *settings, const char *value, struct error *error)
{
    struct viewer_options *options = settings;
    options->format = choices_find(&format_choices, value, error);
    return options->format ? set_task(options, TASK_EXPORT, error) : -1;
}

static int set_output(void *options, const char *value, struct error *error)
{
    ((struct viewer_options *)options)->output = value;
    return set_task(options, TASK_EXPORT, error);
}

static struct study_choice *choice_of(void *options)
{
    return &((struct viewer_options *)options)->choice;
}

static int set_mode(void *options, const char *value, struct error *error)
{
    choice_of(options)->mode = choices_find(&mode_choices, value, error);
    return choice_of(options)->mode ? 0 : -1;
}

static int set_pids(void *options, const char *value, struct error *error)
{
    return filter_parse(&choice_of(options)->filter, FILTER_PID, value, error);
}

static int set_tids(void *options, const char *value, struct error *error)
{
    return filter_parse(&choice_of(options)->filter, FILTER_TID, value, error);
}

static int set_ranks(void *options, const char *value, struct error *error)
{
    return filter_parse(&choice_of(options)->filter, FILTER_RANK, value, error);
}

static int set_all_threads(void *options, const char *value, struct error *error)
{
    (void)value, (void)error;
    choice_of(options)->all_threads = true;
    return 0;
}

static int set_json(void *options, const char *value, struct error *error)
{
    (void)value, (void)error;
    ((struct viewer_options *)options)->as_json = true;
    return 0;
}

static int set_all_frames(void *options, const char *value, struct error *error)
{
    (void)value, (void)error;
    choice_of(options)->all_frames = true;
    return 0;
}

static const struct cli_option table[] = {
    {0, "list", NULL, "list the rings", set_list, NULL},
    {0, "clean", NULL, "remove the rings that have ended", set_clean, NULL},
    {0, "print", "VIEW", "print once and exit", set_print, &report_choices},
    {0, "json", NULL, "print or list as JSON", set_json, NULL},
    {'o', "output", "FILE", "export and exit; - is stdout", set_output, NULL},
    {'f', "format", "FORMAT", "of the export (default: by extension)", set_format, &format_choices},
    {0, "stream", NULL, "write the ring to stdout as a growing recording", set_stream, NULL},
    {0, "mode", "MODE", "which time is shown (default: the first that the ring has)", set_mode,
     &mode_choices},
    {0, "pid", "LIST", "only these processes", set_pids, NULL},
    {0, "tid", "LIST", "only these threads", set_tids, NULL},
    {0, "rank", "LIST", "only these ranks and their workers, as in 0,4-7", set_ranks, NULL},
    {0, "all-threads", NULL, "keep parked helper threads", set_all_threads, NULL},
    {0, "all-frames", NULL, "keep interpreter, dispatcher and start-up frames", set_all_frames,
     NULL},
};

static const struct cli cli = {
    .usage = "Usage: profview [OPTION...] [SOURCE]\n"
             "\n"
             "Shows what profagent has sampled, live. SOURCE is a ring's name, a PID, the path of\n"
             "a ring or a recording, or - for a recording on stdin; the default is the newest\n"
             "ring in /dev/shm, or in $PROF_DIR. Press ? for the keys.\n",
    .options = table,
    .option_count = COUNT_OF(table),
};

static bool chooses_anything(const struct study_choice *choice)
{
    return choice->mode || choice->filter.ranges.count || choice->all_frames || choice->all_threads;
}

int viewer_options_parse(struct viewer_options *options, int argc, char **argv, struct error *error)
{
    *options = (struct viewer_options){0};
    int first = cli_parse(&cli, argc, argv, options, error);
    if (first == CLI_HELP_SHOWN)
        options->task = TASK_NONE;
    if (first <= 0)
        return first;

    bool is_for_folder = options->task == TASK_LIST || options->task == TASK_CLEAN;
    if (first < argc && is_for_folder)
        return error_set(error, "unexpected '%s'; --list and --clean are for all rings",
                         argv[first]);
    if (first + 1 < argc)
        return error_set(error, "unexpected '%s'; give one source", argv[first + 1]);
    options->source = argv[first];

    if (options->task == TASK_STREAM && (options->as_json || chooses_anything(&options->choice)))
        return error_set(error, "--stream writes everything; choose what to see when you open it");
    if (options->as_json && (options->task == TASK_EXPORT || options->task == TASK_CLEAN))
        return error_set(error, "--json goes only with --print or --list");
    if (options->as_json && options->task == TASK_WATCH)
        options->task = TASK_PRINT;
    if (options->task != TASK_EXPORT)
        return 0;
    options->output = options->output ? options->output : "-";
    options->format = options->format ? options->format : format_for_path(options->output, error);
    return options->format ? 0 : -1;
}
