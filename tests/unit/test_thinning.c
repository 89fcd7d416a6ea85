/* A job that keeps making new functions, threads and processes, read within a small bound. */
#include "tests/unit/support.h"

#include "common/file_open.h"
#include "viewer/analysis/analysis_text.h"
#include "viewer/analysis/monitor.h"
#include "viewer/analysis/top.h"
#include "viewer/analysis/waits.h"
#include "viewer/export/export.h"
#include "viewer/input/feed_open.h"
#include "viewer/input/feed_poll.h"
#include "viewer/names/labels.h"
#include "viewer/recording/excerpt.h"
#include "viewer/recording/recorder.h"
#include "viewer/report/report.h"
#include "viewer/ui/screen.h"
#include "viewer/views/view_list.h"

#include <curses.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <zlib.h>

#define ORIGIN (1000 * SECOND)
#define STEP MILLISECOND
#define BYTES_MAX ((size_t)1 << 20)
#define ROUNDS 20000
#define ROUNDS_TO_A_POLL 50
#define RANKS 3
#define CALLS_A_ROUND 3

struct scene {
    struct test_ring ring;
    struct feed *feed;
    struct monitor monitor;
    struct stack_code main, lasting, early, waiting;
    uint64_t time;
};

static struct stack_code code_named(char *name, char *file)
{
    return (struct stack_code){.name = name, .file = file, .first_line = 1};
}

static void scene_init(struct scene *scene)
{
    *scene = (struct scene){.main = code_named("main", "job.py"),
                            .lasting = code_named("lasting", "job.py"),
                            .early = code_named("early", "job.py"),
                            .waiting = code_named("wait", "/lib/python3.12/threading.py"),
                            .time = ORIGIN};
    test_ring_init(&scene->ring, RING_SIZE_MIN);
    scene->ring.file.header->events |= RING_EVENT_WALL;
    scene->ring.file.header->sampling_since = ORIGIN;
    scene->feed = test_ring_read();
    scene->feed->profile.bytes_max = BYTES_MAX;
    struct error error;
    assert_int_equal(monitor_init(&scene->monitor, scene->feed, &(struct query){0}, false, &error),
                     0);
}

static void scene_deinit(struct scene *scene)
{
    monitor_deinit(&scene->monitor);
    feed_destroy(scene->feed);
    test_ring_deinit(&scene->ring);
}

static void write_now(struct scene *scene, struct stack_sample sample)
{
    sample.time = scene->time;
    encoder_write(scene->ring.encoder, &sample);
}

static void run(struct scene *scene, struct stack_thread *thread, const struct stack_frame *frames,
                size_t count, uint64_t weight)
{
    scene->time += weight;
    write_now(scene, (struct stack_sample){RING_RECORD_SAMPLE, thread, .weight = weight,
                                           .frames = frames, .count = count});
    write_now(scene, (struct stack_sample){RING_RECORD_TIME, thread, .weight = weight});
}

static void end_thread(struct scene *scene, struct stack_thread *thread)
{
    write_now(scene, (struct stack_sample){RING_RECORD_STATUS, thread, .state = RING_THREAD_GONE});
}

static void poll_scene(struct scene *scene)
{
    ring_beat(scene->ring.file.header, scene->time);
    if (scene->feed->run_table.receiver.take) /* a recorder */
        feed_poll(scene->feed);
    else
        monitor_update(&scene->monitor, true);
    const struct profile *profile = &scene->feed->profile;
    assert_true(profile_bytes(profile) < profile_bound(profile) + profile_bound(profile) / 7);
}

/* A new process runs main > made_N > lasting for a step, while its other thread is parked. */
static void play_round(struct scene *scene, uint32_t round)
{
    char name[32];
    snprintf(name, sizeof(name), "made_%u", round);
    struct stack_code made = code_named(name, name);
    struct stack_process process = {.pid = 100 + 2 * round,
                                    .serial = round,
                                    .name = "child",
                                    .role = RING_ROLE_HELPER,
                                    .rank = (int32_t)(round % RANKS)};
    struct stack_thread worker = {.process = &process, .tid = process.pid},
                        helper = {.process = &process, .tid = process.pid + 1};
    const struct stack_frame frames[] = {python_frame(&scene->main, 0), python_frame(&made, 0),
                                         python_frame(&scene->lasting, 0)};
    const struct stack_frame wait = python_frame(&scene->waiting, 0);
    run(scene, &worker, frames, COUNT_OF(frames), STEP);
    write_now(scene,
              (struct stack_sample){RING_RECORD_TIME, &helper, .weight = STEP,
                                    .state = RING_THREAD_SLEEPING, .frames = &wait, .count = 1});
    struct calls_record calls = {.function.text = "cuCall",
                                 .kernel_name.text = name,
                                 .calls = CALLS_A_ROUND,
                                 .stream = round};
    write_now(scene, (struct stack_sample){RING_RECORD_CALLS, &worker, .fields = &calls,
                                           .omits_later_fields = true});
    end_thread(scene, &worker);
    end_thread(scene, &helper);
    if (round % ROUNDS_TO_A_POLL == 0)
        poll_scene(scene);
}

static void play_rounds(struct scene *scene, uint32_t first, uint32_t last)
{
    for (uint32_t round = first; round <= last; round++)
        play_round(scene, round);
    poll_scene(scene);
}

static struct weights weights_of(struct analysis *analysis, const char *start_of_name)
{
    struct top top = {0};
    struct weights found = {0};
    top_compute(&top, analysis, TOP_BY_FUNCTION, TOP_BY_SELF);
    array_each (row, &top.rows) {
        if (text_starts_with(names_function(analysis->names, row->function), start_of_name)) {
            found.self += row->weights.self;
            found.total += row->weights.total;
            found.base_total += row->weights.base_total;
        }
    }
    top_deinit(&top);
    return found;
}

TEST(new_things_keep_their_names_and_heavy_ones_their_exact_time)
{
    struct scene scene;
    scene_init(&scene);
    struct analysis *analysis = &scene.monitor.analysis;
    const struct stack_frame early = python_frame(&scene.early, 0);
    run(&scene, &scene.ring.thread, &early, 1, 100 * STEP);
    for (uint32_t last = ROUNDS / 8; last <= ROUNDS; last += ROUNDS / 8) {
        play_rounds(&scene, last - ROUNDS / 8 + 1, last);
        analysis_refresh(analysis);
        AUTO_FREE char *newest = alloc_printf("made_%u (made_%u:1)", last, last);
        assert_int_equal(weights_of(analysis, newest).total, STEP);
        assert_int_equal(analysis->total, (100 + last) * STEP); /* the parked ones stay out */
        assert_int_equal(weights_of(analysis, "early").self, 100 * STEP);
        assert_int_equal(weights_of(analysis, "lasting").self, last * STEP);
        assert_int_equal(weights_of(analysis, "main").total, last * STEP);
        assert_int_equal(weights_of(analysis, "made_").total +
                             weights_of(analysis, "[other]").total,
                         last * STEP);
    }
    const struct profile *profile = &scene.feed->profile;
    assert_true(profile->thinned.count > 10);
    assert_false(profile->thinned.has_cut_stacks);
    assert_int_equal(weights_of(analysis, "[other]").total, profile->thinned.functions * STEP);
    assert_int_equal(analysis->health.totals.samples, ROUNDS + 1);
    /* The ids are used again. */
    assert_true(profile->strings.count + profile->functions.count + profile->frames.count < ROUNDS);
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    FILE *out = open_memstream(&text.data, &text.size);
    report_write(choices_find(&view_choices, "health", &error), analysis, (struct arrangement){0},
                 false, out);
    fclose(out);
    assert_non_null(strstr(buffer_text(&text), "\nfolded    old and light: "));
    assert_non_null(strstr(buffer_text(&text), "\nprocesses 20001\n"));
    analysis_add_scope(analysis, &text);
    assert_non_null(strstr(buffer_text(&text), " rare functions in [other]"));
    scene_deinit(&scene);
}

TEST(waits_on_ever_new_files_keep_their_time_and_the_heavy_ones_their_names)
{
    struct scene scene;
    scene_init(&scene);
    scene.feed->profile.bytes_max = 2 * BYTES_MAX;
    const struct stack_frame frame = python_frame(&scene.main, 0);
    for (uint32_t round = 0; round < 2 * ROUNDS; round++) {
        struct stack_wait wait = {RING_WAIT_FILE, RING_WAIT_READ, .file_system = "nfs"};
        snprintf(wait.path, sizeof(wait.path), round ? "/data/train/%u.tar" : "/models/%u", round);
        uint64_t weight = round ? STEP : 1000 * STEP;
        scene.time += weight;
        write_now(&scene,
                  (struct stack_sample){RING_RECORD_TIME, &scene.ring.thread, .weight = weight,
                                        .state = RING_THREAD_DISK_WAIT, .system_call = "read",
                                        .frames = &frame, .count = 1, .wait = &wait});
        if (round % ROUNDS_TO_A_POLL == ROUNDS_TO_A_POLL - 1)
            poll_scene(&scene);
    }
    struct analysis *analysis = &scene.monitor.analysis;
    analysis_refresh(analysis);
    uint64_t folded = scene.feed->profile.thinned.waits;
    assert_in_range(folded, 1, 2 * ROUNDS - 2);
    assert_int_equal(analysis->total, (1000 + 2 * ROUNDS - 1) * STEP);
    AUTO_ARRAY struct wait_shares waits = thread_waits(analysis, 1);
    AUTO_BUFFER struct buffer text = {0};
    array_each (wait, &waits) {
        wait_target_add_text(&wait->target, &text);
        buffer_printf(&text, " %lu;", wait->weight / STEP);
    }
    AUTO_FREE char *shards =
        alloc_printf("reading files under /data/train (nfs) %lu;", 2 * ROUNDS - 1 - folded);
    assert_int_equal(waits.count, 2);
    assert_non_null(strstr(buffer_text(&text), "reading /models/0 (nfs) 1000;"));
    assert_non_null(strstr(buffer_text(&text), shards));
    scene_deinit(&scene);
}

TEST(aggregated_threads_keep_their_rank_their_calls_and_their_place_in_time)
{
    struct scene scene;
    scene_init(&scene);
    struct analysis *analysis = &scene.monitor.analysis;
    play_rounds(&scene, 1, ROUNDS);
    analysis_refresh(analysis);
    const struct profile *profile = &scene.feed->profile;
    uint64_t threads = 0, calls = 0;
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        AUTO_FREE char *label = label_of_thread(profile, id);
        threads += max_u64(profile->threads.items[id].aggregated, 1);
        assert_int_equal(strstr(label, " earlier thread") != NULL, !profile->threads.items[id].tid);
    }
    assert_int_equal(threads, 2 * ROUNDS);
    assert_true(profile->threads.count < ROUNDS / 10);

    struct error error;
    assert_int_equal(filter_parse(&analysis->query.filter, FILTER_RANK, "1", &error), 0);
    analysis_set_time(analysis, (struct time_range){.from = 300 * STEP, .to = 3300 * STEP});
    assert_int_equal(analysis->total, 3000 / RANKS * STEP);
    assert_int_equal(weights_of(analysis, "lasting").self, analysis->total);
    array_each (tally, &analysis->calls.tallies) {
        assert_string_equal(profile_text(profile, tally->site.function), "cuCall");
        calls += analysis_matches(analysis, tally->site.thread) ? tally->amounts.calls : 0;
    }
    assert_int_equal(calls, 3000 / RANKS * CALLS_A_ROUND);
    scene_deinit(&scene);
}

TEST(a_paused_analysis_and_its_baseline_go_on_showing_the_same_time)
{
    struct scene scene;
    scene_init(&scene);
    struct analysis *analysis = &scene.monitor.analysis;
    play_rounds(&scene, 1, 300);
    analysis_refresh(analysis);
    analysis_merge_instructions(analysis, true);
    analysis_compare(analysis, scene.feed, (struct time_range){.to = 100 * STEP});
    struct query query = analysis->query;
    query.grep = "lasting";
    analysis_ask(analysis, &query);
    assert_int_equal(weights_of(analysis, "made_").total, 300 * STEP);
    play_rounds(&scene, 301, ROUNDS / 4);
    assert_true(analysis->thinnings);
    assert_int_equal(weights_of(analysis, "lasting").self, 300 * STEP);
    assert_int_equal(weights_of(analysis, "lasting").base_total, 100 * STEP);
    scene_deinit(&scene);
}

TEST(a_thread_that_has_long_been_stuck_keeps_its_stack)
{
    struct scene scene;
    scene_init(&scene);
    const struct stack_frame frames[] = {python_frame(&scene.main, 0),
                                         python_frame(&scene.early, 0)};
    write_now(&scene,
              (struct stack_sample){RING_RECORD_STATUS, &scene.ring.thread,
                                    .flags = RING_STATUS_OPEN, .state = RING_THREAD_SLEEPING,
                                    .frames = frames, .count = COUNT_OF(frames)});
    play_rounds(&scene, 1, ROUNDS / 4);
    analysis_refresh(&scene.monitor.analysis);
    assert_true(scene.feed->profile.thinned.threads);
    assert_int_equal(scene.feed->profile.threads.items[1].tid, scene.ring.thread.tid);
    assert_int_equal(weights_of(&scene.monitor.analysis, "early").self, ROUNDS / 4 * STEP);
    scene_deinit(&scene);
}

TEST(the_stacks_view_names_the_right_frame_after_thinning)
{
    struct scene scene;
    scene_init(&scene);
    struct view_context context = {.analysis = &scene.monitor.analysis};
    struct error error;
    const struct view *view = choices_find(&view_choices, "stacks", &error);
    for (uint32_t round = 0; round < ROUNDS; round += ROUNDS / 40) {
        AUTO_FREE char *name = alloc_printf("stuck_%u_", round);
        struct stack_code code = code_named(name, "job.py");
        const struct stack_frame frame = python_frame(&code, 0);
        write_now(&scene, (struct stack_sample){
                              RING_RECORD_STATUS, &scene.ring.thread, .state = RING_THREAD_SLEEPING,
                              .flags = RING_STATUS_OPEN, .frames = &frame, .count = 1});
        play_rounds(&scene, round + 1, round + ROUNDS / 40);
        analysis_refresh(context.analysis);
        json_object *shown = json_object_new_object();
        view->write_json(&context, shown);
        assert_non_null(strstr(json_object_to_json_string(shown), name));
        json_object_put(shown);
    }
    assert_true(scene.feed->profile.thinned.count > 10);
    view_context_deinit(&context);
    scene_deinit(&scene);
}

/* The sanitizers are the judge of each view's ids. */
TEST(the_screen_takes_any_keys_while_its_profile_is_thinned)
{
    static const int keys[] = {'\t', '\t', '\n', '\n', 'j', 'j', 'l', 'd',       'f',
                               'p',  'B',  'w',  '[',  'a', 'i', 'n', KEY_ESCAPE};
    struct scene scene;
    scene_init(&scene);
    FILE *nowhere = fopen("/dev/null", "r+e");
    SCREEN *terminal = newterm("vt100", nowhere, nowhere);
    paint_init();
    struct screen *screen = screen_create(&scene.monitor, (struct arrangement){0});
    for (const char *key = "/made\n"; *key; key++)
        screen_take(screen, (struct input){INPUT_KEY, .key = *key});
    for (uint64_t round = 0, seed = 0; round < ROUNDS; round += ROUNDS / 40) {
        bool is_paused = scene.monitor.is_paused;
        play_rounds(&scene, round + 1, round + ROUNDS / 40);
        assert_int_equal(scene.monitor.analysis.thinnings, scene.feed->profile.thinned.count);
        monitor_update(&scene.monitor, is_paused);
        for (int i = 0; i < 12; i++) {
            screen_draw(screen);
            int key = keys[next_random(&seed) % COUNT_OF(keys)];
            assert_true(screen_take(screen, (struct input){INPUT_KEY, .key = key}));
        }
    }
    assert_true(scene.monitor.analysis.thinnings > 10);
    screen_destroy(screen);
    endwin();
    delscreen(terminal);
    fclose(nowhere);
    scene_deinit(&scene);
}

static FILE *new_file(void)
{
    return fdopen(memfd_create("file", MFD_CLOEXEC), "w");
}

static struct feed *read_within(FILE *file, size_t bytes_max)
{
    struct error error;
    AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", fileno(file));
    struct feed *feed = feed_open(path, &error);
    feed->profile.bytes_max = bytes_max;
    monitor_load(feed);
    return feed;
}

/* In the first step a thread runs for a tenth, and reports that only at the step's end. Each round
 * takes a step after that, and the process of round 301 comes back for a last one. */
static FILE *record_rounds(void)
{
    struct scene scene;
    scene_init(&scene);
    FILE *file = new_file();
    struct recorder recorder;
    recorder_init(&recorder, scene.feed, NULL, file);
    const struct stack_frame early = python_frame(&scene.early, 0);
    write_now(&scene, (struct stack_sample){RING_RECORD_STATUS, &scene.ring.thread,
                                            .state = RING_THREAD_RUNNING});
    scene.time = ORIGIN + STEP / 10;
    write_now(&scene, (struct stack_sample){RING_RECORD_SAMPLE, &scene.ring.thread,
                                            .weight = STEP / 10, .frames = &early, .count = 1});
    scene.time = ORIGIN + STEP;
    write_now(&scene,
              (struct stack_sample){RING_RECORD_TIME, &scene.ring.thread, .weight = STEP / 10});
    end_thread(&scene, &scene.ring.thread);
    play_rounds(&scene, 1, ROUNDS / 4);
    play_rounds(&scene, 301, 301);
    assert_int_equal(recorder_finish(&recorder), 0);
    recorder_deinit(&recorder);
    scene_deinit(&scene);
    return file;
}

struct part {
    struct query query;
    enum filter_key key;
    const char *list;        /* may be NULL */
    uint64_t total, threads; /* no threads: it is refused */
};

static void check_part(struct feed *whole, struct part part)
{
    struct error error;
    struct analysis analysis;
    if (part.list)
        assert_int_equal(filter_parse(&part.query.filter, part.key, part.list, &error), 0);
    assert_int_equal(analysis_init(&analysis, whole, &part.query, &error), 0);
    array_deinit(&part.query.filter.ranges);
    FILE *file = new_file();
    assert_int_equal(excerpt_write(&analysis, file, &error), part.threads ? 0 : -1);
    analysis_deinit(&analysis);
    if (part.threads) {
        struct feed *feed = read_within(file, PROFILE_BYTES_MAX);
        test_analysis_init(&analysis, feed);
        assert_int_equal(analysis.total, part.total);
        assert_int_equal(feed->profile.threads.count - 1, part.threads);
        analysis_deinit(&analysis);
        feed_destroy(feed);
    }
    fclose(file);
}

TEST(a_part_of_a_recording_keeps_the_threads_that_were_aggregated)
{
    const uint64_t rounds = ROUNDS / 4, of_rank = (rounds + RANKS - 1) / RANKS;
    const struct time_range middle = {.from = 301 * STEP + STEP / 2, .to = 601 * STEP - STEP / 4};
    const struct part parts[] = {
        {{.mode = &modes[MODE_CPU]}, .total = (rounds + 1) * STEP + STEP / 10, 2 * rounds + 1},
        {.key = FILTER_RANK, "1", (of_rank + 1) * STEP, 2 * of_rank},
        {{.time = middle}, .total = middle.to - middle.from, 600},
        {{.time = middle}, FILTER_RANK, "1", 100 * STEP - STEP / 2, 200},
        {{.time.to = STEP / 2}, .total = STEP / 10, 1},
        {.key = FILTER_PID, "702,704", 3 * STEP, 4},
        {.key = FILTER_PID, "0"},
        {.key = FILTER_TID, "0"},
    };
    FILE *file = record_rounds();
    struct feed *whole = read_within(file, BYTES_MAX);
    assert_true(whole->profile.thinned.threads > rounds);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        check_part(whole, parts[i]);
    feed_destroy(whole);
    fclose(file);
}

/* In two functions of this program, of which the second is taken to lie in a region. */
static void run_natively(struct scene *scene, struct stack_module *module,
                         const struct elf_file *file)
{
    uint64_t outer = symbols_address_of(file, "main"),
             inner = symbols_address_of(file, "next_random");
    const struct stack_frame frames[] = {
        python_frame(&scene->main, 0),
        {RING_FRAME_NATIVE, .module = module, .address = outer + 4, .start = outer},
        {RING_FRAME_NATIVE, RING_NATIVE_REGION, .module = module, .address = inner + 4,
         .start = inner - 64}};
    run(scene, &scene->ring.thread, frames, COUNT_OF(frames), STEP / 2);
}

TEST(names_that_a_recording_gives_once_outlast_thinning)
{
    struct scene scene;
    scene_init(&scene);
    FILE *file = new_file();
    struct recorder recorder;
    recorder_init(&recorder, scene.feed, NULL, file);
    AUTO_FREE char *own_path = realpath("/proc/self/exe", NULL);
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, own_path, O_RDONLY);
    struct elf_file *self = elf_file_open(fd);
    struct stack_module module = {
        .path = own_path, .build_id = elf_file_build_id(self), .file_size = 1};
    run_natively(&scene, &module, self);
    play_rounds(&scene, 1, ROUNDS / 4);
    run_natively(&scene, &module, self);
    poll_scene(&scene);
    assert_int_equal(recorder_finish(&recorder), 0);
    recorder_deinit(&recorder);
    elf_file_destroy(self);

    struct feed *feed = read_within(file, BYTES_MAX);
    struct analysis analysis;
    test_analysis_init(&analysis, feed);
    assert_int_equal(weights_of(&analysis, "next_random").self,
                     STEP / 2); /* the first is in [other] */
    const struct profile *profile = &feed->profile;
    uint32_t node = profile->threads.items[profile->threads.count - 1].last_node;
    for (const char *const *name = (const char *[]){"next_random", "main", NULL}; *name; name++) {
        uint32_t function = profile->frames.items[profile->nodes.items[node].frame].function;
        assert_string_equal(profile_text(profile, profile->functions.items[function].name), *name);
        node = profile->nodes.items[node].parent;
    }
    analysis_deinit(&analysis);
    feed_destroy(feed);
    fclose(file);
    scene_deinit(&scene);
}

/* Each stack is a new path through the same few native functions, at `spread` addresses in each. */
static void play_paths(struct scene *scene, uint64_t functions, uint64_t spread)
{
    struct stack_module module = {.path = "[jit]", .flags = RING_MODULE_NO_FILE};
    struct stack_frame frames[12] = {python_frame(&scene->main, 0)};
    for (uint64_t round = 1, seed = 0; round <= ROUNDS / 2; round++) {
        for (size_t i = 1; i < COUNT_OF(frames); i++) {
            uint64_t start = (i * functions + next_random(&seed) % functions) << 12;
            frames[i] = (struct stack_frame){RING_FRAME_NATIVE, .module = &module, .start = start,
                                             .address = start + next_random(&seed) % spread};
        }
        run(scene, &scene->ring.thread, frames, COUNT_OF(frames), STEP);
        if (round % ROUNDS_TO_A_POLL == 0)
            poll_scene(scene);
    }
    analysis_refresh(&scene->monitor.analysis);
    assert_true(scene->feed->profile.thinned.count);
    assert_int_equal(weights_of(&scene->monitor.analysis, "main").total, ROUNDS / 2 * STEP);
    assert_int_equal(weights_of(&scene->monitor.analysis, "[unknown]").total, 0);
}

TEST(addresses_are_given_up_before_any_function_is)
{
    struct scene scene;
    scene_init(&scene);
    play_paths(&scene, 1, 50);
    assert_int_equal(weights_of(&scene.monitor.analysis, "[jit]+0xb000").self, ROUNDS / 2 * STEP);
    assert_null(analysis_warning(&scene.monitor.analysis));
    scene_deinit(&scene);
}

/* Of a protobuf message that has only numbers and bytes. Returns the field's number. */
static uint64_t take_field(struct cursor *message, uint64_t *value, struct span *bytes)
{
    uint64_t key = cursor_varint(message);
    *value = cursor_varint(message);
    *bytes = cursor_take(message, key & 7 ? *value : 0);
    assert_false(message->failed);
    return key >> 3;
}

TEST(pprof_gets_no_address_for_a_frame_that_has_lost_its_own)
{
    enum {
        LOCATION = 4,
        ADDRESS = 3,
        SPREAD = 50,
        UNPACKED_MAX = 8 << 20
    };
    struct scene scene;
    scene_init(&scene);
    play_paths(&scene, 1, SPREAD);
    FILE *file = new_file();
    format_named("pprof")->write(&scene.monitor.analysis, file);
    rewind(file);
    gzFile packed = gzdopen(dup(fileno(file)), "r");
    AUTO_FREE uint8_t *unpacked = alloc_zeroed(UNPACKED_MAX);
    struct span bytes = {unpacked, gzread(packed, unpacked, UNPACKED_MAX)};
    uint64_t value, addresses = 0;
    for (struct cursor profile = cursor_over(bytes); profile.left;) {
        if (take_field(&profile, &value, &bytes) != LOCATION)
            continue;
        for (struct cursor location = cursor_over(bytes); location.left;) {
            if (take_field(&location, &value, &bytes) == ADDRESS && value) {
                assert_true(value % 4096 < SPREAD);
                addresses++;
            }
        }
    }
    assert_true(addresses);
    gzclose(packed);
    fclose(file);
    scene_deinit(&scene);
}

TEST(stacks_are_cut_as_a_last_resort_and_with_a_warning)
{
    struct scene scene;
    scene_init(&scene);
    play_paths(&scene, 8, 1);
    assert_true(weights_of(&scene.monitor.analysis, "[other]").self > 0);
    AUTO_FREE char *warning = analysis_warning(&scene.monitor.analysis);
    assert_non_null(strstr(warning, "end in [other]"));
    scene_deinit(&scene);
}

static size_t bound_after_many_threads(bool is_watched)
{
    struct scene scene;
    scene_init(&scene);
    scene.feed->profile.bytes_max = PROFILE_BYTES_MAX;
    scene.feed->profile.is_watched = is_watched;
    play_rounds(&scene, 1, ROUNDS * 3 / 5);
    size_t bound = profile_bound(&scene.feed->profile);
    assert_int_equal(history_bound(&scene.feed->profile.history), bound / 4);
    scene_deinit(&scene);
    return bound;
}

TEST(only_a_watched_profile_lowers_its_bounds)
{
    assert_int_equal(bound_after_many_threads(false), PROFILE_BYTES_MAX);
    assert_int_equal(bound_after_many_threads(true), PROFILE_BYTES_MAX / 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_things_keep_their_names_and_heavy_ones_their_exact_time),
        cmocka_unit_test(waits_on_ever_new_files_keep_their_time_and_the_heavy_ones_their_names),
        cmocka_unit_test(aggregated_threads_keep_their_rank_their_calls_and_their_place_in_time),
        cmocka_unit_test(a_paused_analysis_and_its_baseline_go_on_showing_the_same_time),
        cmocka_unit_test(a_thread_that_has_long_been_stuck_keeps_its_stack),
        cmocka_unit_test(the_stacks_view_names_the_right_frame_after_thinning),
        cmocka_unit_test(the_screen_takes_any_keys_while_its_profile_is_thinned),
        cmocka_unit_test(a_part_of_a_recording_keeps_the_threads_that_were_aggregated),
        cmocka_unit_test(names_that_a_recording_gives_once_outlast_thinning),
        cmocka_unit_test(addresses_are_given_up_before_any_function_is),
        cmocka_unit_test(pprof_gets_no_address_for_a_frame_that_has_lost_its_own),
        cmocka_unit_test(stacks_are_cut_as_a_last_resort_and_with_a_warning),
        cmocka_unit_test(only_a_watched_profile_lowers_its_bounds),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
