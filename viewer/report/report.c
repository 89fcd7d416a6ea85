#include "viewer/report/report.h"

#include "common/text_parse.h"
#include "viewer/views/view_list.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define WIDTH_DEFAULT 100
#define WIDTH_MAX 10000

static int printed_width(void)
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

static void print_text(struct view_context *context, FILE *out)
{
    struct lines lines = {.width = printed_width(),
                          .why_empty = analysis_why_empty(context->analysis)};
    if (!(context->view->traits & VIEW_WITHOUT_HEADING))
        print_heading(context->analysis, out);
    context->view->write_text(context, &lines);
    if (!lines.all.count)
        fprintf(out, "%s\n", lines.why_empty);
    array_each (line, &lines.all) {
        AUTO_BUFFER struct buffer text = {0};
        line_add_text(line, context->analysis, &text);
        fprintf(out, "%s\n", buffer_text(&text));
    }
    lines_deinit(&lines);
}

static void describe_window(const struct analysis *analysis, json_object *into)
{
    struct window covered = analysis_covered(analysis);
    json_add_seconds(into, "from",
                     sub_sat(min_u64(covered.from, covered.to), analysis->health.origin));
    json_add_seconds(into, "to", sub_sat(covered.to, analysis->health.origin));
}

static void print_json(struct view_context *context, FILE *out)
{
    struct analysis *analysis = context->analysis;
    json_object *object = json_object_new_object();
    json_add_text(object, "view", context->view->name);
    json_add_text(object, "mode", analysis->query.mode->name);
    describe_window(analysis, object);
    if (analysis->base) {
        json_object *base = json_add_object(object, "baseline");
        json_add_text(base, "source", analysis->base->feed->label);
        describe_window(analysis->base, base);
        json_add_seconds(base, "seconds", analysis->base->total);
    }
    context->view->write_json(context, object);
    json_write(object, out);
}

void report_write(const struct view *view, struct analysis *analysis,
                  struct arrangement arrangement, bool as_json, FILE *out)
{
    struct view_context context = {view ? view : view_default(analysis, arrangement), analysis,
                                   .arrangement = arrangement};
    (as_json ? print_json : print_text)(&context, out);
    view_context_deinit(&context);
}
