/* profview: shows, prints and exports what profagent has written to a ring. */
#include "viewer/options.h"
#include "viewer/recording/stream.h"
#include "viewer/report/ring_list.h"
#include "viewer/ui/terminal.h"

#include <errno.h>

static void warn(const char *warning)
{
    if (warning)
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, warning);
}

static int present(const struct viewer_options *options, struct study *study, struct error *error)
{
    if (options->task == TASK_WATCH && terminal_run(study))
        return 0;
    feed_drain(study->feed);
    study_refresh(study);
    if (study->choice.filter.ranges.count && !study->matching_threads) {
        AUTO_BUFFER struct buffer filter = {0};
        filter_describe(&study->choice.filter, &filter);
        return error_set(error, "no thread in ring %s matches %s; see --print threads",
                         study->feed->label, buffer_text(&filter));
    }
    if (options->task != TASK_EXPORT)
        report_write(options->report, study, options->as_json, stdout);
    else if (export_write(options->format, study, options->output, error) < 0)
        return -1;

    AUTO_FREE char *warning = study_warning(study);
    if (study->health.is_damaged)
        return error_set(error, "%s", warning);
    warn(warning);
    return 0;
}

static int examine(const struct viewer_options *options, struct error *error)
{
    struct feed *feed = feed_open(options->source, error);
    if (!feed)
        return -1;
    feed_poll(feed);
    struct study study;
    int result = study_init(&study, feed, &options->choice, error) < 0
                     ? -1
                     : present(options, &study, error);
    study_deinit(&study);
    feed_destroy(feed);
    return result;
}

static int stream(const struct viewer_options *options, struct error *error)
{
    AUTO_FREE char *warning = NULL;
    int result = stream_recording(options->source, &warning, error);
    warn(warning);
    return result;
}

static int perform(const struct viewer_options *options, struct error *error)
{
    int result = 0;
    if (options->task == TASK_LIST)
        rings_list(options->as_json, stdout);
    else if (options->task == TASK_CLEAN)
        result = rings_clean(error);
    else if (options->task == TASK_STREAM)
        result = stream(options, error);
    else if (options->task != TASK_NONE)
        result = examine(options, error);
    if (result == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        return error_set(error, "cannot write the output: %s", strerror(errno));
    return result;
}

int main(int argc, char **argv)
{
    struct viewer_options options;
    struct error error;
    int status = viewer_options_parse(&options, argc, argv, &error) < 0 ? EXIT_USAGE
                 : perform(&options, &error) < 0                        ? EXIT_FAILED
                                                                        : EXIT_DONE;
    if (status != EXIT_DONE)
        error_print(&error);
    filter_deinit(&options.choice.filter);
    return status;
}
