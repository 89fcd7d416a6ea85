#include "viewer/views/kept_lines_text.h"

#include "viewer/analysis/kept_lines.h"
#include "viewer/names/labels.h"

#define PROCESSES_SHOWN 8
#define KEY_OF_LINES (1U << 31) /* keeps the keys of our lines apart from the view's own */

static struct kept_lines lines_of(struct view_context *context,
                                  const struct process_memory *process)
{
    const struct trend *trend = &process->own.trend;
    return kept_lines_of(context->analysis, process->process, trend->growth, trend->since);
}

static void add_line(struct analysis *analysis, uint32_t process, const struct kept_line *kept,
                     struct lines *lines)
{
    uint64_t key = key_of_pair(KEY_OF_LINES | process, kept->frame);
    lines->link = (struct line_link){LINK_EXPANDED, key};
    struct line *line = lines_add(
        lines, STYLE_WARNING, "  %10s/s %7s  %s %s", text_size(part_of(1, kept->rate)).text,
        text_percent(kept->share).text, names_frame(analysis->names, kept->frame),
        kept->copies ? "copies pages that were shared" : "allocates memory that is kept");
    line->key = key;
    line->frame = kept->frame;
    if (lines->expanded == key) {
        AUTO_CALL_TREE struct call_tree tree = analysis_new_tree(analysis, true);
        lines_add_frames(lines, &tree, call_tree_place(&tree, kept->node));
    }
    lines->link = (struct line_link){0};
}

static void add_named(struct analysis *analysis, const struct process_memory *process,
                      const struct kept_lines *kept, struct lines *lines)
{
    AUTO_FREE char *label = label_of_process(&analysis->feed->profile, process->process);
    lines_add(lines, STYLE_PLAIN, "%s, watched for %s", label, text_duration(kept->watched).text);
    for (size_t i = 0; i < kept->count; i++)
        add_line(analysis, process->process, &kept->lines[i], lines);
}

/* The processes that have one status. */
struct group {
    uint32_t first;
    size_t count;
};

static void add_reason(const struct profile *profile, struct group group,
                       enum kept_lines_status status, struct lines *lines)
{
    AUTO_FREE char *label = label_of_process(profile, group.first);
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "None for %s", label);
    if (group.count > 1)
        buffer_printf(&text, " and %s more", text_count(group.count - 1).text);
    buffer_printf(&text, ". %s", kept_lines_reason(status));
    lines_add_paragraph(lines, STYLE_PLAIN, "", buffer_text(&text));
}

void kept_lines_write_text(struct view_context *context, const struct memory_use *use,
                           struct lines *lines)
{
    struct group groups[KEPT_LINES_STATUSES] = {0};
    size_t growing = 0;
    array_each (process, &use->processes) {
        struct kept_lines kept = lines_of(context, process);
        if (kept.status == KEPT_LINES_NO_GROWTH)
            continue;
        if (!growing++) {
            lines_add_empty(lines, STYLE_PLAIN);
            lines_add(lines, STYLE_STRONG, "LINES WHOSE PAGES STAY");
        }
        struct group *group = &groups[kept.status];
        group->first = group->count++ ? group->first : process->process;
        if (kept.count && (group->count <= PROCESSES_SHOWN || lines->shows_all))
            add_named(context->analysis, process, &kept, lines);
    }
    size_t named = groups[KEPT_LINES_NAMED].count;
    if (named > PROCESSES_SHOWN && !lines->shows_all)
        lines_add(lines, STYLE_FAINT, "and the lines of %s more",
                  text_count(named - PROCESSES_SHOWN).text)
            ->link.kind = LINK_SHOWS_ALL;
    for (enum kept_lines_status status = 0; status < KEPT_LINES_STATUSES; status++)
        if (status != KEPT_LINES_NAMED && groups[status].count)
            add_reason(&context->analysis->feed->profile, groups[status], status, lines);
}

void kept_lines_write_json(struct view_context *context, const struct process_memory *process,
                           json_object *row)
{
    struct analysis *analysis = context->analysis;
    struct kept_lines kept = lines_of(context, process);
    json_add_text(row, "lines_status", kept_lines_status_name(kept.status));
    json_object *lines = json_add_array(row, "lines");
    AUTO_CALL_TREE struct call_tree tree = analysis_new_tree(analysis, true);
    for (const struct kept_line *each = kept.lines; each < kept.lines + kept.count; each++) {
        json_object *line = json_add_row(lines);
        json_add_text(line, "line", names_frame(analysis->names, each->frame));
        json_add_text(line, "kind", each->copies ? "copies" : "allocates");
        json_add_count(line, "bytes", each->bytes);
        json_add_seconds(line, "watched_seconds", kept.watched);
        json_add_number(line, "growth", each->rate);
        json_add_number(line, "share", each->share);
        json_add_frames(line, &tree, call_tree_place(&tree, each->node));
    }
}
