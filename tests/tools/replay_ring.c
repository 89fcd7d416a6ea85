/* replay_ring FILE [PASSES]: how fast the viewer reads an ended ring or a recording, as JSON.
 *
 * Each pass opens the file and reads all of it into an empty profile, as a viewer that starts does:
 * the copy out of the ring, the decoder, the tables and the history. So every definition is as new
 * as it was in the job, and only the passes repeat. The file's pages and the allocator's are warm,
 * for one pass comes first that is not counted. No name is looked up, and no view is made. */
#include "common/text_parse.h"
#include "viewer/analysis/monitor.h"
#include "viewer/input/feed.h"
#include "viewer/input/feed_open.h"

#include <inttypes.h>
#include <stdio.h>

#define PASSES_BY_DEFAULT 50
#define PASSES_MAX 1000000

struct pass {
    uint64_t samples, nodes, stacks;
    uint64_t cpu_time;
};

static int read_once(const char *path, struct pass *pass, struct error *error)
{
    uint64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    struct feed *feed = feed_open(path, error);
    if (!feed)
        return -1;
    monitor_load(feed);
    const struct profile *profile = &feed->profile;
    *pass = (struct pass){profile->totals.samples, profile->nodes.count - 1,
                          profile->stacks.count - 1, clock_read(CLOCK_PROCESS_CPUTIME_ID) - began};
    int result = feed->notes.count ? error_set(error, "%s", feed->notes.items[0])
                 : !ring_state_has_ended(feed->state) || !pass->samples
                     ? error_set(error, "%s is still being written, or has no samples", path)
                     : 0;
    feed_destroy(feed);
    return result;
}

static int by_cpu_time(const void *left, const void *right)
{
    return COMPARE(((const struct pass *)left)->cpu_time, ((const struct pass *)right)->cpu_time);
}

static double rate_of(struct pass pass)
{
    return (double)pass.samples * SECOND / (double)pass.cpu_time;
}

static int replay(const char *path, uint64_t count, struct error *error)
{
    AUTO_FREE struct pass *passes = alloc_zeroed(count * sizeof(*passes));
    struct pass first, all = {0};
    if (read_once(path, &first, error) < 0)
        return -1;
    for (struct pass *pass = passes; pass < passes + count; pass++) {
        if (read_once(path, pass, error) < 0)
            return -1;
        all.samples += pass->samples;
        all.cpu_time += pass->cpu_time;
    }
    qsort(passes, count, sizeof(*passes), by_cpu_time);
    printf("{\"samples\": %" PRIu64 ", \"cpu_seconds\": %.6f, \"passes\": %" PRIu64 ", ",
           all.samples, (double)all.cpu_time / SECOND, count);
    printf("\"each_pass\": {\"samples\": %" PRIu64 ", \"nodes\": %" PRIu64 ", \"stacks\": %" PRIu64
           "}, ",
           first.samples, first.nodes, first.stacks);
    printf("\"samples_a_second\": {\"median\": %.0f, \"least\": %.0f, \"most\": %.0f, \"first\": "
           "%.0f}}\n",
           rate_of(passes[count / 2]), rate_of(passes[count - 1]), rate_of(passes[0]),
           rate_of(first));
    return 0;
}

int main(int argc, char **argv)
{
    alloc_prefer_huge_pages();
    struct error error;
    uint64_t passes = PASSES_BY_DEFAULT;
    int result = argc < 2 || argc > 3 ? error_set(&error, "usage: replay_ring FILE [PASSES]")
                 : argc == 3          ? text_parse_number(argv[2], 1, PASSES_MAX, &passes, &error)
                                      : 0;
    if (result == 0 && replay(argv[1], passes, &error) == 0)
        return EXIT_DONE;
    error_print(&error);
    return EXIT_FAILED;
}
