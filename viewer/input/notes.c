#include "viewer/input/notes.h"

#include "common/text.h"
#include "viewer/names/process_set.h"

#define LATE_FROM (3 * SECOND) /* agents start, write and end within this of each other */

/* "recording a.prof", and in a merge "recording a.prof of node7". The caller frees it. */
static char *name_of(const struct feed *feed, const struct run *run)
{
    AUTO_FREE char *host = HEADER_TEXT(run->header.host);
    return alloc_printf("%s %s%s%s", run->is_recording ? "recording" : "ring", run->label,
                        feed_is_merge(feed) ? " of " : "", feed_is_merge(feed) ? host : "");
}

static struct short_text length_of(const struct run *run)
{
    uint64_t since = run->header.sampling_since;
    return text_duration(since ? sub_sat(run->read_until, since) : 0);
}

static char *note_of_damage(const struct feed *feed, const struct run *run)
{
    if (!run_is_damaged(run))
        return NULL;
    AUTO_FREE char *name = name_of(feed, run);
    if (run->damaged_past)
        return alloc_printf("%s is damaged past byte %s%s%s; this is only its first %s", name,
                            text_count(run->damaged_past).text, run->flaw ? ", where " : "",
                            run->flaw ? run->flaw : "", length_of(run).text);
    return alloc_printf("%s is damaged; this is only what could be read of it", name);
}

static char *note_of_cut(const struct feed *feed, const struct run *run)
{
    if ((!run->is_cut_short && !run->was_overwritten) || run_is_damaged(run))
        return NULL;
    AUTO_FREE char *name = name_of(feed, run);
    if (run->was_overwritten)
        return alloc_printf("%s has been overwritten; this is the %s that it held before", name,
                            length_of(run).text);
    return alloc_printf("%s was cut short; this is its first %s", name, length_of(run).text);
}

static char *note_of_time(const struct feed *feed, const struct run *run)
{
    struct window known = run_known(run);
    uint64_t origin = feed->header.sampling_since;
    bool begins_late = run_time(run, run->header.sampling_since) > origin + LATE_FROM;
    bool ends_early = known.to + LATE_FROM < feed->read_until;
    if (run_is_damaged(run) || run->is_cut_short || (!begins_late && !ends_early))
        return NULL;
    AUTO_FREE char *name = name_of(feed, run);
    if (!run->header.sampling_since)
        return alloc_printf("%s has no samples (%s)", name, run_state_text(run));
    if (!ends_early)
        return alloc_printf("%s begins only at %s", name, text_moment(known.from - origin).text);
    if (!ring_state_has_ended(run->state))
        return alloc_printf("%s is %s late", name, text_duration(feed->read_until - known.to).text);
    return alloc_printf("%s ends at %s (%s)", name, text_moment(known.to - origin).text,
                        run_state_text(run));
}

static void add_note(struct feed *feed, char *note)
{
    if (note)
        array_push(&feed->notes, note);
}

static char *note_of_lacking_waits(const struct feed *feed)
{
    const struct run *without = NULL;
    bool any_has = false;
    array_each (run, &feed->run_table.runs) {
        any_has |= (*run)->header.events & RING_EVENT_WALL;
        without = without || ((*run)->header.events & RING_EVENT_WALL) ? without : *run;
    }
    AUTO_FREE char *name = without && any_has ? name_of(feed, without) : NULL;
    return name ? alloc_printf("%s has no wall time, so only CPU time is shown", name) : NULL;
}

struct rank_in_run {
    int32_t rank;
    uint32_t run; /* the profile's */
};

static int by_rank(const void *left, const void *right)
{
    const struct rank_in_run *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->run, b->run);
}

static char *note_of_missing_ranks(const struct feed *feed)
{
    AUTO_ARRAY struct rank_ranges missing = ranks_missing(&feed->profile);
    struct buffer note = {0};
    if (missing.count) {
        buffer_add_string(&note, "no source has ");
        rank_ranges_add_text(&missing, &note);
    }
    return note.data;
}

/* As when a folder still has the recordings of an earlier job, or of an earlier look at it. */
static char *note_of_repeated_rank(const struct feed *feed)
{
    AUTO_ARRAY ARRAY(struct rank_in_run) ranks = {0};
    array_each (process, &feed->profile.processes)
        if (process->role == RING_ROLE_RANK && process->rank >= 0)
            array_push(&ranks, (struct rank_in_run){process->rank, process->run});
    array_sort(&ranks, by_rank);
    struct run *const *runs = feed->run_table.runs.items;
    array_each (seen, &ranks)
        if (seen != ranks.items && seen[-1].rank == seen->rank && seen[-1].run != seen->run)
            return alloc_printf("%s and %s both have a rank %d; are they of one job and time?",
                                runs[seen[-1].run - 1]->label, runs[seen->run - 1]->label,
                                seen->rank);
    return NULL;
}

void notes_write(struct feed *feed)
{
    array_each (note, &feed->notes)
        free(*note);
    feed->notes.count = 0;
    array_each (source, &feed->sources)
        if ((*source)->is_faulty)
            add_note(feed, alloc_string((*source)->problem));
    array_each (run, &feed->run_table.runs)
        add_note(feed, note_of_damage(feed, *run));
    array_each (run, &feed->run_table.runs)
        add_note(feed, note_of_cut(feed, *run));
    if (!feed_is_merge(feed))
        return;
    array_each (source, &feed->sources)
        if (!(*source)->run_count && !(*source)->same_as && !(*source)->is_faulty)
            add_note(feed, alloc_printf("%s has brought nothing yet", (*source)->label));
    array_each (absence, &feed->run_table.absences)
        add_note(feed, alloc_printf("when this was recorded: %s", *absence));
    add_note(feed, note_of_lacking_waits(feed));
    add_note(feed, note_of_repeated_rank(feed));
    add_note(feed, note_of_missing_ranks(feed));
    array_each (run, &feed->run_table.runs)
        add_note(feed, note_of_time(feed, *run));
    array_each (source, &feed->sources)
        if ((*source)->same_as)
            add_note(feed, alloc_printf("%s repeats a run of %s, which counts once",
                                        (*source)->label, (*source)->same_as));
    array_each (folder, &feed->folders)
        if (folder->superseded_count)
            add_note(feed, alloc_printf("left out %zu earlier recording%s, such as %s",
                                        folder->superseded_count,
                                        folder->superseded_count == 1 ? "" : "s",
                                        folder->first_superseded));
}

char *notes_warning(const struct feed *feed)
{
    if (feed->notes.count < 2)
        return feed->notes.count ? alloc_string(feed->notes.items[0]) : NULL;
    return alloc_printf("%s; and %zu more in --print health", feed->notes.items[0],
                        feed->notes.count - 1);
}
