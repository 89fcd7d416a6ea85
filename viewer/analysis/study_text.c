/* What a study shows and what may be wrong with it, in words. */
#include "viewer/analysis/study.h"

#include "common/linkage.h"
#include "viewer/names/debuginfod.h"
#include "viewer/ring/notes.h"

#define LOSS_WARNED_FROM 0.01

void study_add_time(const struct study *study, struct buffer *out)
{
    struct time_choice time = study->choice.time;
    uint64_t origin = study->health.origin;
    struct window covered = study_covered(study);
    struct short_text from = text_moment(excess_of(covered.from, origin));
    /* Coarsening may have widened it. */
    bool is_as_asked = window_length(covered) <= time.last;
    if (time.to && window_length(covered))
        buffer_printf(out, "%s to %s", from.text, text_moment(excess_of(covered.to, origin)).text);
    else if (time.to)
        buffer_printf(out, "until %s", text_moment(time.to).text);
    else if (time.last && is_as_asked)
        buffer_printf(out, "last %s", text_span(time.last).text);
    else if (time.from || time.last || covered.from > origin + SECOND / 2)
        buffer_printf(out, "since %s", from.text);
    else
        buffer_add_string(out, "since attach");
}

static void add_baseline(const struct study *study, struct buffer *out)
{
    const struct study *base = study->base;
    bool is_own = base->feed == study->feed;
    buffer_printf(out, ", against %s", is_own ? "" : base->feed->label);
    if (is_own || time_is_chosen(base->choice.time)) {
        buffer_add_string(out, is_own ? "" : " ");
        study_add_time(base, out);
    }
}

void study_add_scope(const struct study *study, struct buffer *out)
{
    buffer_add_string(out, study->choice.mode->title);
    if (study->choice.filter.ranges.count) {
        buffer_add_string(out, " of ");
        filter_describe(&study->choice.filter, out);
    }
    if (study->grep.pattern.text) {
        AUTO_FREE char *text = text_clean(span_of_string(study->grep.pattern.text));
        buffer_printf(out, ", the %s under /%s/",
                      text_percent(share_of(study->total, study->total_before_grep)).text, text);
    }
    if (time_is_chosen(study->choice.time)) {
        buffer_add_string(out, ", ");
        study_add_time(study, out);
    }
    if (study->base)
        add_baseline(study, out);
    if (study->choice.all_frames)
        buffer_add_string(out, ", all frames");
    if (study->folded_threads && study->choice.mode == &modes[MODE_WALL])
        buffer_printf(out, ", %s parked thread%s folded", text_count(study->folded_threads).text,
                      study->folded_threads == 1 ? "" : "s");
    /* Any function that is shown may be one of those, come back and counting from zero. */
    uint64_t thinned = study->feed->profile.thinned.functions;
    if (thinned)
        buffer_printf(out, ", the earlier time of %s rare function%s in [other]",
                      text_count(thinned).text, thinned == 1 ? "" : "s");
}

const char *study_why_empty(const struct study *study)
{
    if (time_is_chosen(study->choice.time) && !window_length(study_covered(study)))
        return "Nothing is known of that time.";
    if (study->grep.pattern.text && study->total_before_grep)
        return "No stack matches the pattern.";
    if (study->choice.filter.ranges.count && !study->matching_threads)
        return "No thread matches the filter.";
    if (study->choice.mode == &modes[MODE_CPU] && study->matching_threads)
        return "No CPU time: these threads have only waited.";
    if (study->matching_threads && study->folded_threads == study->matching_threads)
        return "All threads are parked.";
    if (ring_state_has_ended(study->health.state))
        return "No samples were taken.";
    return study->health.has_waits ? "No samples yet."
                                   : "No samples yet: the job has not been seen on a CPU.";
}

static char *warning_of_source(const struct study *study)
{
    const struct feed *feed = study->feed;
    AUTO_FREE char *note = notes_warning(feed);
    if (profile_is_full(&feed->profile) && feed_is_merge(feed))
        return alloc_printf("the viewer's tables are full: new stacks end in [unknown], so the "
                            "sources that were read last may look odd%s%s",
                            note ? "; " : "", note ? note : "");
    if (note)
        return alloc_string(note);
    if (profile_is_full(&feed->profile))
        return alloc_printf("the viewer's tables are full: new stacks end in [unknown], and new "
                            "threads are left out");
    if (feed->profile.thinned.has_cut_stacks)
        return alloc_string("there are too many stacks to keep: old and rare ones end in [other]");
    if (study->health.untracked)
        return alloc_printf("%s threads or processes are missing: the agent had no room for them",
                            text_count(study->health.untracked).text);
    if (study->health.missing_waits)
        return alloc_printf(
            "%s waiting threads are missing: the ring is too small for them; raise --ring-size",
            text_count(study->health.missing_waits).text);
    return NULL;
}

static char *warning_of_processes(const struct profile *profile)
{
    const struct profile_process *first = NULL;
    uint32_t problems = 0;
    array_each (process, &profile->processes) {
        first = first || !process->problem ? first : process;
        problems += process->problem != 0;
    }
    if (!first)
        return NULL;
    struct buffer text = {0};
    if (profile_has_hosts(profile)) {
        text_add_clean(&text, profile->strings.items[first->host]);
        buffer_add_string(&text, ": ");
    }
    text_add_clean(&text, profile->strings.items[first->problem]);
    if (problems > 1)
        buffer_printf(&text, "; and %u more in --print health", problems - 1);
    return buffer_release(&text);
}

static char *warning_of_names(const struct names *names)
{
    if (names_missing_file(names))
        return alloc_printf(
            "no names for %s: the file is gone or has changed since the job loaded it",
            names_missing_file(names));
    if (debuginfod_is_missing() && linkage_is_static())
        return alloc_string("DEBUGINFOD_URLS is set, but the static profview cannot load its "
                            "client; use an ordinary build");
    return debuginfod_is_missing()
               ? alloc_string("DEBUGINFOD_URLS is set, but its client is not installed; install "
                              "libdebuginfod1")
               : NULL;
}

/* The source's limits, and its loss: folded stacks and JSON have no heading that counts that. */
static char *warning_of_sampling(const struct health *health)
{
    AUTO_FREE char *source = HEADER_TEXT(health->header->source);
    AUTO_FREE char *limits = HEADER_TEXT(health->header->limits);
    struct buffer text = {0};
    if (*limits)
        buffer_printf(&text, "%s source: %s", source, limits);
    double share = share_of(health->dropped, health->totals.samples + health_lost(health));
    if (share >= LOSS_WARNED_FROM)
        buffer_printf(&text, "%sthe agent dropped %s of the samples", text.size ? "; " : "",
                      text_percent(share).text);
    return text.data;
}

char *study_warning(const struct study *study)
{
    const struct study *base = study->base;
    char *warning = warning_of_source(study);
    if (!warning && base && !base->total)
        warning = alloc_printf("the baseline is empty. %s", study_why_empty(base));
    if (!warning && base && base->feed != study->feed)
        warning = study_warning(base);
    warning = warning ? warning : warning_of_processes(&study->feed->profile);
    warning = warning ? warning : warning_of_names(study->names);
    return warning ? warning : warning_of_sampling(&study->health);
}
