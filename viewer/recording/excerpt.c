#include "viewer/recording/excerpt.h"

#include "viewer/recording/recorder.h"

int excerpt_write(const struct study *study, FILE *out, struct error *error)
{
    if (study->choice.filter.ranges.count)
        return error_set(error, "a recording keeps everything, so it takes no filter; filter it "
                                "when you open it, or export another format");
    struct feed *feed = feed_reopen(study->feed, error);
    if (!feed)
        return -1;
    struct recorder recorder;
    recorder_init(&recorder, feed, out);
    feed_poll(feed);
    int failure = recorder_finish(&recorder);
    recorder_deinit(&recorder);
    feed_destroy(feed);
    return failure ? error_set(error, "cannot write the recording: %s", strerror(failure)) : 0;
}
