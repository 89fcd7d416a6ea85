#include "viewer/recording/excerpt.h"

#include "viewer/recording/recorder.h"
#include "viewer/recording/sieve.h"

#include <inttypes.h>

static bool leaves_out_anything(const struct study *study)
{
    return study->choice.filter.ranges.count || !window_is_all(study->window) ||
           (study->health.has_waits && study->choice.mode == &modes[MODE_CPU]);
}

static int scout(const struct study *study, struct sieve *sieve, struct error *error)
{
    struct feed *feed = feed_reopen(study->feed, error);
    if (!feed)
        return -1;
    feed->tap = (struct feed_tap){sieve_take, sieve};
    feed_poll(feed);
    feed_destroy(feed);
    if (sieve_unknown_record(sieve))
        return error_set(error,
                         "cannot filter %s into a recording: it has records of type %" PRIu64
                         ", which this program does not know; upgrade it, or keep everything",
                         study->feed->label, sieve_unknown_record(sieve));
    return 0;
}

/* `sieve` may be NULL. */
static int record(const struct study *study, struct sieve *sieve, struct recorder_scope scope,
                  FILE *out, struct error *error)
{
    struct feed *feed = feed_reopen(study->feed, error);
    if (!feed)
        return -1;
    struct recorder recorder;
    recorder_init(&recorder, feed, sieve ? &scope : NULL, out);
    if (sieve) {
        sieve_connect(sieve, feed->tap);
        feed->tap = (struct feed_tap){sieve_take, sieve};
    }
    feed_poll(feed);
    feed->is_broken |= sieve && study->health.is_damaged; /* the damage did not get through */
    int failure = recorder_finish(&recorder);
    recorder_deinit(&recorder);
    feed_destroy(feed);
    return failure ? error_set(error, "cannot write the recording: %s", strerror(failure)) : 0;
}

int excerpt_write(const struct study *study, FILE *out, struct error *error)
{
    if (study->grep.pattern.text)
        return error_set(error, "a recording keeps whole threads, so it takes no --grep; give that "
                                "when you open it, or export another format");
    struct recorder_scope scope = {study->window, study->choice.mode == &modes[MODE_WALL]};
    /* Of what has been written since, the study cannot say what it would show. */
    if (!ring_state_has_ended(study->health.state))
        scope.time.to = least_of(scope.time.to, study->health.known.to);
    if (!leaves_out_anything(study))
        return record(study, NULL, scope, out, error);
    struct sieve *sieve = sieve_create(study, scope.time);
    int result = scout(study, sieve, error) < 0 ? -1 : record(study, sieve, scope, out, error);
    sieve_destroy(sieve);
    return result;
}
