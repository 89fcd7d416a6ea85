#include "viewer/report/report.h"

#include "viewer/analysis/analysis_text.h"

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

static void print_heading(const struct analysis *analysis, FILE *out)
{
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_FREE char *command = HEADER_TEXT(analysis->feed->header.command);
    health_add_summary(&analysis->health, &lines);
    buffer_add_string(&lines, "\n");
    analysis_add_scope(analysis, &lines);
    fprintf(out, "%s (%s): %s\n%s\n\n", analysis->feed->label, analysis->health.state_text, command,
            buffer_text(&lines));
}

static void describe_window(const struct analysis *analysis, json_object *into)
{
    struct window covered = analysis_covered(analysis);
    json_add_seconds(into, "from",
                     sub_sat(min_u64(covered.from, covered.to), analysis->health.origin));
    json_add_seconds(into, "to", sub_sat(covered.to, analysis->health.origin));
}

void report_write(const struct report *report, struct analysis *analysis,
                  struct arrangement arrangement, bool as_json, FILE *out)
{
    for (const struct report *first = reports; !report; first++)
        report = first->can_compare || !arrangement_needs_functions(arrangement, analysis) ? first
                                                                                           : NULL;
    if (!as_json) {
        if (report->print != health_print)
            print_heading(analysis, out);
        report->print(analysis, arrangement, out);
        return;
    }
    json_object *object = json_object_new_object();
    json_add_text(object, "view", report->name);
    json_add_text(object, "mode", analysis->query.mode->name);
    describe_window(analysis, object);
    if (analysis->base) {
        json_object *base = json_object_new_object();
        json_add_text(base, "source", analysis->base->feed->label);
        describe_window(analysis->base, base);
        json_add_seconds(base, "seconds", analysis->base->total);
        json_object_object_add(object, "baseline", base);
    }
    report->describe(analysis, arrangement, object);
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
