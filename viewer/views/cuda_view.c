/* Calls of the CUDA driver by call, kernel or line; and the arguments and stacks behind a row. */
#include "viewer/analysis/counters.h"
#include "viewer/views/driver_text.h"
#include "viewer/views/view.h"

#define VARIANTS_SHOWN 8

struct cuda_state {
    struct driver_table table;
    enum driver_grouping grouping;
    uint64_t revision;
    struct list in_table, in_detail;
    uint64_t followed; /* the key of the cursor's row, once it has moved or been opened */

    bool is_open;
    struct lines detail; /* of the row that is open */
};

static void deinit(void *self)
{
    struct cuda_state *state = self;
    lines_deinit(&state->detail);
    driver_table_deinit(&state->table);
}

static void open_row(struct cuda_state *state, struct analysis *analysis,
                     const struct driver_row *row)
{
    size_t count;
    AUTO_FREE struct call_tally *variants = driver_row_variants(&state->table, row, &count);
    for (size_t i = 0; i < count && i < VARIANTS_SHOWN; i++)
        driver_variant_add_text(&variants[i], row->is_estimated,
                                &lines_add_empty(&state->detail, STYLE_PLAIN)->text);
    AUTO_CALL_TREE struct call_tree tree = analysis_new_tree(analysis, true);
    AUTO_FREE struct driver_row *stacks = driver_row_stacks(&state->table, row, &tree, &count);
    for (size_t i = 0; i < count; i++) {
        struct buffer *heading = &lines_add_empty(&state->detail, STYLE_STRONG)->text;
        driver_row_add_amounts(&stacks[i], heading);
        buffer_add_string(heading, ", from:");
        lines_add_frames(&state->detail, &tree, stacks[i].key);
    }
}

static void update(void *self, struct view_context *context)
{
    struct cuda_state *state = self;
    struct analysis *analysis = context->analysis;
    if (state->revision == analysis->revision)
        return;
    state->revision = analysis->revision;
    driver_table_compute(&state->table, analysis, state->grouping);
    lines_clear(&state->detail, NULL);
    const struct driver_row *followed = NULL;
    array_each (row, &state->table.rows)
        followed = row->key == state->followed ? row : followed;
    state->in_table.cursor = followed ? (int)(followed - state->table.rows.items) : 0;
    state->is_open = state->is_open && followed;
    if (state->is_open)
        open_row(state, analysis, followed);
    state->in_table.count = (int)state->table.rows.count;
    state->in_detail.count = (int)state->detail.all.count;
}

/* Returns what is left of the area. */
static struct area draw_preface(const struct analysis *analysis, struct area area)
{
    AUTO_BUFFER struct buffer text = {0};
    driver_add_preface(analysis, &text);
    int used = 0;
    for (char *rest = text.data; *rest && used < area.rows / 2; used++)
        paint_field(area.top + used, 0, area.columns, used ? STYLE_PLAIN : STYLE_FAINT,
                    strsep(&rest, "\n"));
    return (struct area){area.top + used, area.rows - used, area.columns};
}

static enum style write_row(void *self, struct analysis *analysis, int index, struct buffer *out)
{
    const struct cuda_state *state = self;
    if (state->is_open)
        return line_add_text(&state->detail.all.items[index], analysis, out);
    driver_row_add_text(&state->table.rows.items[index], analysis, state->grouping, out);
    return STYLE_PLAIN;
}

static struct list *list_of(struct cuda_state *state)
{
    return state->is_open ? &state->in_detail : &state->in_table;
}

/* The footer has room for the name that the table cuts. */
static void select_row(const struct cuda_state *state, struct view_context *context)
{
    const struct driver_row *row = &state->table.rows.items[state->in_table.cursor];
    const struct line *line = state->is_open && state->detail.all.count
                                  ? &state->detail.all.items[state->in_detail.cursor]
                                  : NULL;
    uint32_t frame = line ? line->frame : row->subject.frame;
    context->selection.frame = frame;
    context->selection.function = frame ? names_function_of(context->analysis->names, frame) : 0;
    if (line)
        return;
    driver_row_add_title(row, context->analysis, state->grouping, &context->title);
    driver_row_add_amounts(row, &context->facts);
}

static void draw(void *self, struct view_context *context)
{
    struct cuda_state *state = self;
    struct analysis *analysis = context->analysis;
    struct area area = draw_preface(analysis, context->area);
    AUTO_BUFFER struct buffer title = {0};
    if (state->is_open) {
        const struct driver_row *row = &state->table.rows.items[state->in_table.cursor];
        driver_row_add_name(row, analysis, state->grouping, &title);
        buffer_add_string(&title, ": ");
        driver_row_add_amounts(row, &title);
    } else {
        buffer_add_string(&title, driver_table_titles[state->grouping]);
    }
    paint_titles(&area, buffer_text(&title));
    view_draw_rows(context, list_of(state), area, write_row, state);
    if (state->table.rows.count)
        select_row(state, context);
    else
        paint_message(area, driver_why_empty(analysis, state->grouping));
}

static void follow_cursor(struct cuda_state *state)
{
    int cursor = state->in_table.cursor;
    state->followed = cursor || state->is_open ? state->table.rows.items[cursor].key : 0;
}

static bool act(void *self, struct view_context *context, enum action action)
{
    (void)context;
    struct cuda_state *state = self;
    if (action == ACTION_GROUP) {
        state->grouping = (state->grouping + 1) % DRIVER_GROUPINGS;
        state->revision = state->followed = 0;
        return true;
    }
    if (action == (state->is_open ? ACTION_BACK : ACTION_ENTER) && state->table.rows.count) {
        state->is_open = !state->is_open;
        state->in_detail = (struct list){0};
        state->revision = 0;
    } else if (!list_move(list_of(state), action)) {
        return false;
    }
    follow_cursor(state);
    return true;
}

static enum action click(void *self, struct view_context *context, struct input click)
{
    (void)context;
    enum action action = list_click(list_of(self), click);
    follow_cursor(self);
    return action;
}

static void find(void *self, struct view_context *context, int direction)
{
    view_find_row(context, list_of(self), direction, write_row, self);
    follow_cursor(self);
}

static void write_text(struct view_context *context, struct lines *lines)
{
    struct analysis *analysis = context->analysis;
    AUTO_DRIVER_TABLE struct driver_table table = {0};
    AUTO_BUFFER struct buffer text = {0};
    driver_add_preface(analysis, &text);
    for (enum driver_grouping grouping = 0; grouping < DRIVER_GROUPINGS; grouping++) {
        driver_table_compute(&table, analysis, grouping);
        if (table.rows.count || grouping == DRIVER_BY_CALL)
            buffer_printf(&text, "\n%s\n",
                          table.rows.count ? driver_table_titles[grouping]
                                           : driver_why_empty(analysis, grouping));
        array_each (row, &table.rows) {
            driver_row_add_text(row, analysis, grouping, &text);
            buffer_add_string(&text, "\n");
        }
    }
    lines_add_text(lines, buffer_text(&text));
}

static void describe_extent(json_object *into, const char *key, const uint32_t extent[3])
{
    json_object *array = json_add_array(into, key);
    for (size_t i = 0; i < 3; i++)
        json_object_array_add(array, json_object_new_uint64(extent[i]));
}

static void describe_variants(const struct driver_table *table, const struct driver_row *row,
                              json_object *into)
{
    size_t count;
    AUTO_FREE struct call_tally *variants = driver_row_variants(table, row, &count);
    for (size_t i = 0; i < count; i++) {
        const struct call_site *site = &variants[i].site;
        json_object *object = json_add_row(into);
        json_add_count(object, "calls", variants[i].amounts.calls);
        json_add_count(object, "bytes", variants[i].amounts.bytes);
        if (direction_name(site->direction))
            json_add_text(object, "direction", direction_name(site->direction));
        if (site->flags & RING_CALL_HAS_STREAM)
            json_add_count(object, "stream", site->stream);
        if (site->flags & RING_CALL_LAUNCHES) {
            describe_extent(object, "grid", site->grid);
            describe_extent(object, "block", site->block);
        }
    }
}

static void describe_stacks(const struct driver_table *table, const struct driver_row *row,
                            struct call_tree *tree, json_object *into)
{
    size_t count;
    AUTO_FREE struct driver_row *stacks = driver_row_stacks(table, row, tree, &count);
    for (size_t i = 0; i < count; i++) {
        json_object *object = json_add_row(into);
        json_add_count(object, "calls", stacks[i].amounts.calls);
        json_add_seconds(object, "seconds", driver_row_time(&stacks[i]));
        json_add_frames(object, tree, stacks[i].key);
    }
}

static void describe_ranges(const struct driver_row *row, json_object *into)
{
    struct driver_range calls, time;
    if (!driver_row_ranges(row, &calls, &time))
        return;
    json_add_count(into, "calls_at_least", calls.least);
    json_add_seconds(into, "seconds_at_least", time.least);
    if (calls.most == UINT64_MAX)
        return;
    json_add_count(into, "calls_at_most", calls.most);
    json_add_seconds(into, "seconds_at_most", time.most);
}

static json_object *describe_row(struct analysis *analysis, const struct driver_row *row,
                                 enum driver_grouping grouping, json_object *rows)
{
    AUTO_BUFFER struct buffer name = {0};
    driver_row_add_name(row, analysis, grouping, &name);
    json_object *object =
        json_add_named_row(rows, buffer_text(&name), driver_row_share(row, analysis));
    json_add_count(object, "calls", row->amounts.calls);
    json_add_seconds(object, "seconds", driver_row_time(row));
    json_add_count(object, "bytes", row->amounts.bytes);
    json_add_flag(object, "estimated", row->is_estimated || !row->amounts.calls);
    describe_ranges(row, object);
    json_add_count(object, "timed_calls", row->amounts.timed);
    json_add_count(object, "errors", row->amounts.errors);
    if (grouping != DRIVER_BY_KERNEL)
        json_add_seconds(object, "sampled_seconds", row->sampled);
    if (grouping == DRIVER_BY_CALL && row->amounts.timed) {
        json_add_seconds(object, "p50", driver_row_quantile(row, analysis, 0.5));
        json_add_seconds(object, "p99", driver_row_quantile(row, analysis, 0.99));
        json_add_seconds(object, "max", row->amounts.longest);
    } else if (grouping == DRIVER_BY_KERNEL) {
        json_add_string(object, "symbol", &analysis->feed->profile, row->subject.kernel_name);
        json_add_flag(object, "unconfirmed", row->has_unconfirmed_name);
    } else if (grouping == DRIVER_BY_LINE) {
        json_add_string(object, "call", &analysis->feed->profile, row->subject.call);
        if (row->subject.operation)
            json_add_text(object, "operator",
                          names_function(analysis->names, row->subject.operation));
    }
    return object;
}

static void describe_device_use(const struct analysis *analysis, const struct counter *memory,
                                json_object *into)
{
    const struct profile *profile = &analysis->feed->profile;
    const struct counter *busy =
        counter_find(analysis, RING_COUNTER_GPU_BUSY, memory, memory->process);
    const struct counter *capacity =
        counter_find(analysis, RING_COUNTER_GPU_CAPACITY, memory, memory->process);
    json_object *object = json_add_row(into);
    json_add_count(object, "device", memory->device);
    if (memory->process)
        json_add_process(object, profile, memory->process);
    else
        json_add_string(object, "host", profile, profile->runs.items[memory->run].host);
    if (capacity) {
        json_add_string(object, "name", profile, capacity->label);
        json_add_count(object, "memory_total", capacity->last);
    }
    json_add_count(object, "memory", memory->last);
    if (busy)
        json_add_number(object, "utilization", counter_mean(busy) / RING_COUNTER_WHOLE);
}

static void write_json(struct view_context *context, json_object *into)
{
    struct analysis *analysis = context->analysis;
    static const char *const keys[DRIVER_GROUPINGS] = {"rows", "kernels", "lines"};
    json_add_text(into, "times", "host");
    json_add_number(into, "overhead",
                    driver_overhead(analysis) > 0 ? driver_overhead(analysis) : 0);
    AUTO_DRIVER_TABLE struct driver_table table = {0};
    AUTO_CALL_TREE struct call_tree tree = analysis_new_tree(analysis, true);
    for (enum driver_grouping grouping = 0; grouping < DRIVER_GROUPINGS; grouping++) {
        json_object *rows = json_add_array(into, keys[grouping]);
        driver_table_compute(&table, analysis, grouping);
        array_each (row, &table.rows) {
            json_object *object = describe_row(analysis, row, grouping, rows);
            if (grouping == DRIVER_BY_LINE)
                describe_stacks(&table, row, &tree, json_add_array(object, "stacks"));
            else
                describe_variants(&table, row, json_add_array(object, "variants"));
        }
    }

    json_object *devices = json_add_array(into, "devices"),
                *processes = json_add_array(into, "processes");
    array_each (counter, &analysis->calls.counters)
        if (counter->device >= 0 &&
            counter == counter_find(analysis, RING_COUNTER_GPU_MEMORY, counter, counter->process))
            describe_device_use(analysis, counter, counter->process ? processes : devices);
}

static const struct view_screen screen = {
    sizeof(struct cuda_state), deinit, update, draw, act, click, .find = find};

const struct view cuda_view = {
    .name = "cuda",
    .key = '7',
    .bar = {ACTION_ENTER, ACTION_BACK, ACTION_GROUP, ACTION_DETAIL},
    .write_text = write_text,
    .write_json = write_json,
    .screen = &screen,
};
