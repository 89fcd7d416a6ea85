#include "viewer/report/report.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define WIDTH_DEFAULT 100
#define WIDTH_MAX 10000

static const struct report reports[] = {
    {"overview", overview_print, overview_describe, false},
    {"top", top_print, top_describe, .can_compare = true},
    {"tree", tree_print, tree_describe, .can_compare = true},
    {"flame", flame_print, tree_describe, .can_compare = true},
    {"timeline", timeline_print, timeline_describe, false},
    {"threads", threads_print, threads_describe, false},
    {"stacks", stacks_print, stacks_describe, false},
    {"phases", phases_print, phases_describe, false},
    {"ops", ops_print, ops_describe, false},
    {"modules", modules_print, modules_describe, false},
    {"ranks", ranks_print, ranks_describe, false},
    {"cuda", cuda_print, cuda_describe, false},
    {"health", health_print, health_describe, false},
};

const struct choices report_choices = CHOICES("view", reports);

static void print_heading(const struct study *study, FILE *out)
{
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_FREE char *command = HEADER_TEXT(study->feed->header.command);
    health_add_summary(&study->health, &lines);
    buffer_add_string(&lines, "\n");
    study_add_scope(study, &lines);
    fprintf(out, "%s (%s): %s\n%s\n\n", study->feed->label, study->health.story, command,
            buffer_text(&lines));
}

static void describe_window(const struct study *study, json_object *into)
{
    struct window covered = study_covered(study);
    json_add_seconds(into, "from",
                     excess_of(least_of(covered.from, covered.to), study->health.origin));
    json_add_seconds(into, "to", excess_of(covered.to, study->health.origin));
}

void report_write(const struct report *report, struct study *study, bool as_json, FILE *out)
{
    for (const struct report *first = reports; !report; first++)
        report = first->can_compare || !study_is_of_functions(study) ? first : NULL;
    if (!as_json) {
        if (report->print != health_print)
            print_heading(study, out);
        report->print(study, out);
        return;
    }
    json_object *object = json_object_new_object();
    json_add_text(object, "view", report->name);
    json_add_text(object, "mode", study->choice.mode->name);
    describe_window(study, object);
    if (study->base) {
        json_object *base = json_object_new_object();
        json_add_text(base, "source", study->base->feed->label);
        describe_window(study->base, base);
        json_add_seconds(base, "seconds", study->base->total);
        json_object_object_add(object, "baseline", base);
    }
    report->describe(study, object);
    json_write(object, out);
}

int report_width(void)
{
    struct winsize size;
    struct error ignored;
    uint64_t width;
    const char *columns = getenv("COLUMNS");
    if (columns && text_parse_number(columns, 2, WIDTH_MAX, &width, &ignored) == 0)
        return (int)width;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col
                                                                           : WIDTH_DEFAULT;
}
