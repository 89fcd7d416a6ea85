#include "tests/unit/support.h"

#include "viewer/analysis/monitor.h"
#include "viewer/input/feed_open.h"

#include <unistd.h>

#define RING_NAME "test"

int rings_set_up(void **state)
{
    (void)state;
    char folder[] = "/tmp/profagent-unit-XXXXXX";
    return mkdtemp(folder) ? setenv("PROF_DIR", folder, 1) : -1;
}

int rings_tear_down(void **state)
{
    (void)state;
    AUTO_FREE char *path = ring_path(RING_NAME);
    unlink(path);
    return rmdir(ring_folder());
}

static struct symbol name_kernel_address(void *context, uint64_t address, uint64_t floor)
{
    (void)context, (void)floor;
    return (struct symbol){"in_kernel", address};
}

void test_ring_init(struct test_ring *ring, uint64_t size)
{
    *ring = (struct test_ring){
        .process = {.pid = 7, .rank = -1, .local_rank = -1, .name = "job"},
        .thread = {.process = &ring->process, .tid = 8, .name = "worker"},
    };
    struct ring_plan plan = {.name = RING_NAME,
                             .size = size,
                             .period = TEST_PERIOD,
                             .events = RING_EVENT_CPU,
                             .source = "test",
                             .command = "job"};
    struct error error;
    if (ring_file_init(&ring->file, &plan, &error) < 0)
        fail_msg("%s", error.text);
    ring_file_remove_predecessor(&ring->file);
    ring->encoder = encoder_create(&ring->file, (struct namer){name_kernel_address, NULL});
}

void test_ring_deinit(struct test_ring *ring)
{
    encoder_destroy(ring->encoder);
    ring_file_deinit(&ring->file);
}

bool test_ring_write(struct test_ring *ring, const struct stack_frame *frames, size_t count,
                     uint64_t weight)
{
    return encoder_write(ring->encoder, &(struct stack_sample){.type = RING_RECORD_SAMPLE,
                                                               .thread = &ring->thread,
                                                               .weight = weight,
                                                               .frames = frames,
                                                               .count = count});
}

struct feed *test_ring_read(void)
{
    struct error error;
    struct feed *feed = feed_open(RING_NAME, &error);
    if (!feed) {
        fail_msg("%s", error.text);
        abort();
    }
    monitor_load(feed);
    return feed;
}

void test_analysis_init(struct analysis *analysis, struct feed *feed)
{
    struct error error;
    assert_int_equal(analysis_init(analysis, feed, &(struct query){0}, &error), 0);
}

struct stack_frame python_frame(struct stack_code *code, uint64_t instruction)
{
    return (struct stack_frame){.kind = RING_FRAME_PYTHON, .code = code, .address = instruction};
}

uint64_t next_random(uint64_t *seed)
{
    return hash_mix(++*seed, 0x5eed);
}
