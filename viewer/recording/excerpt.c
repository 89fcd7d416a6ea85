#include "viewer/recording/excerpt.h"

#include "viewer/input/feed_open.h"
#include "viewer/input/feed_poll.h"
#include "viewer/recording/record_filter.h"
#include "viewer/recording/recorder.h"

static bool leaves_out_anything(const struct analysis *analysis)
{
    return analysis->query.filter.ranges.count || !window_is_all(analysis->window) ||
           (analysis->health.has_waits && analysis->query.mode == &modes[MODE_CPU]);
}

/* A filter for each of the analysis's runs; NULL for one of a merge that has nothing to keep. */
struct selection {
    const struct analysis *analysis;
    ARRAY(struct record_filter *) filters;
};

static void drop_idle_filters(struct selection *selection)
{
    array_each (filter, &selection->filters) {
        bool is_last_resort =
            !selection->analysis->matching_threads && filter == selection->filters.items;
        if (*filter && !record_filter_wants_any(*filter) && !is_last_resort) {
            record_filter_destroy(*filter);
            *filter = NULL;
        }
    }
}

/* The analysis's run that this is another reading of; NULL for one that has come since. */
static const struct run *original_of(const struct analysis *analysis, const struct run *run)
{
    return run_table_find(&analysis->feed->run_table, run->header.run_id);
}

static struct record_filter *record_filter_of(const struct selection *selection,
                                              const struct run *run)
{
    const struct run *original = original_of(selection->analysis, run);
    return original ? selection->filters.items[original->index] : NULL;
}

static void filter_piece(void *selection, const struct run *run, const struct ring_piece *piece)
{
    struct record_filter *filter = record_filter_of(selection, run);
    if (filter)
        record_filter_take(filter, run, piece);
}

static int first_pass(struct selection *selection, struct error *error)
{
    struct feed *feed = feed_reopen(selection->analysis->feed, error);
    if (!feed)
        return -1;
    feed->run_table.receiver = (struct run_receiver){filter_piece, selection};
    feed_poll(feed);
    feed_destroy(feed);
    array_each (filter, &selection->filters)
        if (*filter && record_filter_settle(*filter, error) < 0)
            return -1;
    drop_idle_filters(selection);
    return 0;
}

static void second_pass(struct recorder *recorder, struct selection *selection)
{
    struct run_table *table = &recorder->feed->run_table;
    array_each (filter, &selection->filters)
        if (*filter)
            record_filter_connect(*filter, table->receiver);
    table->receiver = (struct run_receiver){filter_piece, selection};
    feed_poll(recorder->feed);
    array_each (run, &table->runs) {
        if (record_filter_of(selection, *run)) /* the damage did not get through */
            (*run)->is_broken |= run_is_damaged(original_of(selection->analysis, *run));
        else
            recorder_leave_out(recorder, *run);
    }
}

static int check_all_read(const struct analysis *analysis, const struct feed *again,
                          struct error *error)
{
    array_each (run, &analysis->feed->run_table.runs)
        if (!run_table_find(&again->run_table, (*run)->header.run_id))
            return error_set(error, "cannot read %s again: it is gone, or holds another run now",
                             (*run)->label);
    return 0;
}

/* `selection` may be NULL. */
static int record(const struct analysis *analysis, struct selection *selection,
                  struct recorder_scope scope, FILE *out, struct error *error)
{
    struct feed *feed = feed_reopen(analysis->feed, error);
    if (!feed)
        return -1;
    struct recorder recorder;
    recorder_init(&recorder, feed, selection ? &scope : NULL, out);
    if (selection)
        second_pass(&recorder, selection);
    else
        feed_poll(feed);
    recorder_note_absences(&recorder, analysis->feed);
    int result = check_all_read(analysis, feed, error);
    int failure = result < 0 ? 0 : recorder_finish(&recorder);
    recorder_deinit(&recorder);
    feed_destroy(feed);
    return failure ? error_set(error, "cannot write the recording: %s", strerror(failure)) : result;
}

/* What is aggregated has the number zero, which no record has. */
static bool chooses_by_aggregate_number(const struct analysis *analysis)
{
    const struct profile *profile = &analysis->feed->profile;
    bool by_tid = filter_has(&analysis->query.filter, FILTER_TID),
         by_pid = filter_has(&analysis->query.filter, FILTER_PID);
    for (uint32_t id = 1; id < analysis->snapshot.threads.count; id++)
        if (analysis_matches(analysis, id) &&
            ((by_tid && profile->threads.items[id].aggregated) ||
             (by_pid && profile_process_of(profile, id)->aggregated)))
            return true;
    return false;
}

int excerpt_write(const struct analysis *analysis, FILE *out, struct error *error)
{
    if (analysis->grep.pattern.text)
        return error_set(error, "a recording keeps whole threads, so it takes no --grep; give that "
                                "when you open it, or export another format");
    if (chooses_by_aggregate_number(analysis))
        return error_set(error, "a recording cannot keep --pid 0 or --tid 0, which stand for what "
                                "was folded; choose by --rank or time, or export another format");
    struct recorder_scope scope = {analysis->window, analysis->query.mode == &modes[MODE_WALL]};
    /* Of what has been written since, the analysis cannot say what it would show. */
    if (!ring_state_has_ended(analysis->health.state))
        scope.time.to = min_u64(scope.time.to, analysis->health.known.to);
    if (!leaves_out_anything(analysis))
        return record(analysis, NULL, scope, out, error);
    struct selection selection = {.analysis = analysis};
    array_each (run, &analysis->feed->run_table.runs)
        array_push(&selection.filters, record_filter_create(analysis, *run, scope.time));
    drop_idle_filters(&selection);
    int result =
        first_pass(&selection, error) < 0 ? -1 : record(analysis, &selection, scope, out, error);
    array_each (filter, &selection.filters)
        if (*filter)
            record_filter_destroy(*filter);
    array_deinit(&selection.filters);
    return result;
}
