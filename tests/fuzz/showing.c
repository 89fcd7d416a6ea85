#include "tests/fuzz/showing.h"

#include "viewer/analysis/analysis_text.h"
#include "viewer/analysis/monitor.h"
#include "viewer/export/export.h"
#include "viewer/input/feed_open.h"
#include "viewer/report/report.h"
#include "viewer/ui/screen.h"
#include "viewer/views/view_list.h"
#include "viewer/widgets/keys.h"
#include "viewer/widgets/paint.h"

#include <curses.h>

#define KEYS_MAX 24
#define TIME_STEP (50 * MILLISECOND)

enum wish {
    WISH_CPU = 1 << 0,
    WISH_ALL_FRAMES = 1 << 1,
    WISH_ALL_THREADS = 1 << 2,
    WISH_INVERTED = 1 << 3,
    WISH_BY_PROCESS = 1 << 4,
    WISH_GREP = 1 << 5,
    WISH_RANK = 1 << 6,
    WISH_COMPARISON = 1 << 7,
};

/* Keys follow it. */
struct wishes {
    uint8_t way, flags, grouping, from, length, rows, columns;
};

static struct arrangement arrangement_of(struct wishes wishes)
{
    return (struct arrangement){.top = wishes.grouping % TOP_GROUPINGS,
                                .is_inverted = wishes.flags & WISH_INVERTED,
                                .by_process = wishes.flags & WISH_BY_PROCESS,
                                .asked = wishes.flags & WISH_INVERTED ? VIEW_INVERTS : 0};
}

static void check_model(const struct feed *feed)
{
    const struct profile *profile = &feed->profile;
    for (uint32_t id = 1; id < profile->nodes.count; id++)
        require(profile->nodes.items[id].parent < id &&
                profile->nodes.items[id].frame < profile->frames.count);
    array_each (frame, &profile->frames)
        require(frame->function < profile->functions.count && frame->code < profile->codes.count);
    array_each (stack, &profile->stacks)
        require(stack->thread < profile->threads.count && stack->node < profile->nodes.count);
    uint64_t samples = 0;
    array_each (run, &feed->run_table.runs)
        samples += (*run)->decoder.samples;
    require(samples == profile->totals.samples && profile->totals.truncated <= samples);
    array_each (note, &feed->notes)
        require(is_harmless(span_of_string(*note), ""));
}

/* json-c would take nan and inf, which JSON lacks. */
static bool is_json(struct span text)
{
    bool is_quoted = false;
    for (size_t i = 0; i + 3 < text.size; i += 1 + (text.data[i] == '\\')) {
        is_quoted ^= text.data[i] == '"';
        if (!is_quoted && (!memcmp(text.data + i, "nan", 3) || !memcmp(text.data + i, "inf", 3)))
            return false;
    }
    json_tokener *tokener = json_tokener_new_ex(1 << 12);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *object = json_tokener_parse_ex(tokener, (const char *)text.data, (int)text.size);
    bool is_whole = object;
    json_object_put(object);
    json_tokener_free(tokener);
    return is_whole;
}

static void show_report(struct analysis *analysis, const struct view *view, struct wishes wishes,
                        bool as_json)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    report_write(view, analysis, arrangement_of(wishes), as_json, out);
    fclose(out);
    require(is_harmless(span_of(text, size), "\n"));
    require(!as_json || is_json(span_of(text, size)));
}

static struct buffer export_of(struct analysis *analysis, const char *format)
{
    struct buffer bytes = {0};
    FILE *out = open_memstream(&bytes.data, &bytes.size);
    format_named(format)->write(analysis, out);
    fclose(out);
    return bytes;
}

static void show_export(struct analysis *analysis, const struct file_type *type)
{
    AUTO_BUFFER struct buffer bytes = export_of(analysis, type->name);
    require(type->is_binary || is_harmless(buffer_span(&bytes), "\n"));
    require(!strstr(type->extension, ".json") || is_json(buffer_span(&bytes)));
}

static void check_same_stacks(struct analysis *analysis, struct analysis *copy)
{
    AUTO_BUFFER struct buffer wanted = export_of(analysis, "folded");
    AUTO_BUFFER struct buffer found = export_of(copy, "folded");
    bool is_same = span_equals(buffer_span(&wanted), buffer_span(&found));
    if (!is_same)
        fprintf(stderr, "the source has:\n%s\nits copy has:\n%s\n", wanted.data, found.data);
    require(is_same &&
            copy->feed->profile.totals.samples == analysis->feed->profile.totals.samples);
    require(copy->health.elapsed == analysis->health.elapsed);
}

/* No writer ends a recording with records that come after their run's last header. */
static bool ends_unlike_any(const struct feed *feed)
{
    array_each (run, &feed->run_table.runs)
        if ((*run)->read_until != (*run)->header.heartbeat && !(*run)->is_cut_short &&
            !(*run)->is_broken)
            return true;
    return false;
}

/* A recording of an analysis opens. One of all threads hides no damage and adds none, and one of
 * everything shows the same. */
static void show_copy(struct analysis *analysis, const struct format *format, bool may_differ)
{
    struct error error = {""};
    FILE *out = fopen(scratch_path("copy"), "we");
    int result = format->copy(analysis, out, &error);
    fclose(out);
    require(result == 0 || error.text[0]);
    if (result < 0 || may_differ || ends_unlike_any(analysis->feed))
        return;
    struct feed *copy = feed_open(scratch_path("copy"), &error);
    require(copy);
    monitor_load(copy);
    check_model(copy);
    struct analysis again;
    struct query query = analysis->query;
    query.mode = NULL; /* the runs that had wall time may have been left out */
    require(analysis_init(&again, copy, &query, &error) == 0);
    if (!analysis->query.filter.ranges.count) {
        require(again.health.is_damaged == analysis->health.is_damaged);
        if (!time_is_chosen(analysis->query.time) && analysis->query.mode == &modes[MODE_WALL])
            check_same_stacks(analysis, &again);
    }
    analysis_deinit(&again);
    feed_destroy(copy);
}

static void show_screen(struct monitor *monitor, struct wishes wishes, struct cursor keys)
{
    if (!stdscr) {
        FILE *nowhere = fopen("/dev/null", "r+e");
        require(newterm("xterm-256color", nowhere, nowhere));
        paint_init();
    }
    resize_term(1 + wishes.rows % 40, 1 + wishes.columns % 160);
    struct screen *screen = screen_create(monitor, arrangement_of(wishes));
    screen_draw(screen);
    for (int i = 0; i < KEYS_MAX && keys.left; i++) {
        struct input input = {INPUT_KEY, .key = (int)cursor_uint(&keys, 1)};
        if (input.key >= 0x80) {
            input.kind = input.key & 0x40 ? INPUT_PRESS : INPUT_RELEASE;
            input.row = (input.key & 0x3f) % LINES;
            input.column = (int)cursor_uint(&keys, 1) % COLS;
        }
        /* An export would go wherever the keys say. So would a click on its label. */
        bool may_export = input.kind == INPUT_KEY ? action_of_key(input.key) == ACTION_EXPORT
                                                  : input.row == LINES - 1;
        if (!may_export && !screen_take(screen, input))
            break;
        screen_draw(screen);
    }
    screen_destroy(screen);
}

size_t show_way_count(void)
{
    return 2 * view_choices.count + format_choices.count + 1;
}

static void show(struct monitor *monitor, struct wishes wishes, struct cursor keys, bool may_differ)
{
    struct analysis *analysis = &monitor->analysis;
    size_t way = wishes.way % show_way_count(), reports = 2 * view_choices.count;
    if (way < reports) {
        const struct view *view = views[way / 2];
        if ((view->traits & VIEW_COMPARES) && (wishes.flags & WISH_COMPARISON))
            analysis_compare(analysis, analysis->feed, (struct time_range){.to = 4 * TIME_STEP});
        show_report(analysis, view, wishes, way % 2);
    } else if (way - reports < format_choices.count) {
        const struct format *format = format_named(file_types[way - reports].name);
        if (format->copy)
            show_copy(analysis, format, may_differ);
        else
            show_export(analysis, &file_types[way - reports]);
    } else {
        show_screen(monitor, wishes, keys);
    }
    AUTO_FREE char *warning = analysis_warning(analysis);
    require(is_harmless(span_of_string(warning), ""));
    require(warning || !analysis->health.is_damaged);
}

static struct query query_of(struct wishes wishes)
{
    struct query query = {
        .mode = wishes.flags & WISH_CPU ? &modes[MODE_CPU] : NULL,
        .grep = wishes.flags & WISH_GREP ? "a.l" : NULL,
        .time = {.from = wishes.from * TIME_STEP,
                 .to = wishes.length ? (wishes.from + wishes.length) * TIME_STEP : 0},
        .all_frames = wishes.flags & WISH_ALL_FRAMES,
        .all_threads = wishes.flags & WISH_ALL_THREADS,
    };
    struct error error;
    if (wishes.flags & WISH_RANK)
        require(filter_parse(&query.filter, FILTER_RANK, "1", &error) == 0);
    return query;
}

bool show_feed(struct feed *feed, struct span part, bool may_differ)
{
    struct error error = {""};
    monitor_load(feed);
    check_model(feed);
    if (feed_check_any(feed, &error) < 0) {
        require(error.text[0]);
        return false;
    }
    struct wishes wishes = {0};
    struct cursor keys = cursor_over(part);
    for (size_t i = 0; i < sizeof(wishes); i++)
        ((uint8_t *)&wishes)[i] = cursor_uint(&keys, 1);
    struct query query = query_of(wishes);
    struct monitor monitor;
    require(monitor_init(&monitor, feed, &query, false, &error) == 0);
    show(&monitor, wishes, keys, may_differ);
    bool is_sound = !monitor.analysis.health.is_damaged;
    monitor_deinit(&monitor);
    array_deinit(&query.filter.ranges);
    return is_sound;
}

void part_add_wishes(struct buffer *input, size_t way)
{
    buffer_add(input, &(struct wishes){.way = way, .rows = 23, .columns = 99},
               sizeof(struct wishes));
    part_add_string(input, "1jd2j+3j\n4vlv5j6j7j8j0");
}
