/* Writes synthetic recordings of a data-parallel job, one for each host, as agents at 99 Hz would.
 *
 *   write_job FOLDER RANKS RANKS_A_HOST SECONDS ODD_RANK
 *
 * The stacks look like PyTorch's, some 40 frames deep. In each step the odd rank spends in
 * read_batch the time for which the others wait in all_reduce, while a thread of theirs spins.
 * So every rank has a sample in every period. */
#include "agent/ring/encoder.h"
#include "common/text_parse.h"
#include "viewer/input/feed_open.h"
#include "viewer/input/feed_poll.h"
#include "viewer/recording/recorder.h"

#include <errno.h>
#include <stdio.h>

#define PERIOD (SECOND / 99)
#define DATE_OF_ORIGIN (1700000000 * SECOND)
#define RING_NAME "synthetic"
#define FUNCTION_SIZE 0x10000
#define DEPTH_MAX 48
#define TORCH "/venv/lib/python3.12/site-packages/torch/"

enum {
    PLACES = 200, /* in each of the two passes: paths of modules that end in an operator */
    OPERATORS = 40,
    LAYERS = 24,   /* of native frames in an operator */
    KERNELS = 30,  /* functions in which it ends */
    OFFSETS = 200, /* instructions in each of those */
    PARKED = 6,    /* threads of a rank */
};

/* The periods of a step at which each part ends. */
enum {
    FORWARD_UNTIL = 15,
    BACKWARD_UNTIL = 36,
    OPTIMIZER_UNTIL = 38,
    STEP = 50,
    REPORT_EVERY = 20,
};

struct path {
    struct stack_frame frames[DEPTH_MAX];
    size_t count;
    uint64_t first_kernel; /* zero for a path that ends as it is */
};

struct actor {
    struct stack_thread thread;
    uint64_t unreported;
};

struct rank {
    struct stack_process process;
    struct actor main, reducer, parked[PARKED];
};

static ARRAY(char *) symbols;
static ARRAY(struct stack_code *) codes;
static struct path forward[PLACES], backward[PLACES], optimizer, reading, reducing, spinning, idle;
static struct encoder *encoder;
static uint64_t now, dice;

static struct symbol name_address(void *context, uint64_t address, uint64_t floor)
{
    (void)context, (void)floor;
    return (struct symbol){symbols.items[address / FUNCTION_SIZE - 1], address};
}

static struct stack_module library = {.flags = RING_MODULE_NO_FILE,
                                      .path = TORCH "lib/libtorch_cpu.so",
                                      .build_id = {(const uint8_t *)"synthetic build", 15},
                                      .file_size = 400 << 20,
                                      .namer.find = name_address};

/* Below the bound, and the nearer to zero the higher the skew. */
static uint64_t pick(uint64_t bound, int skew)
{
    double even = (double)(hash_mix(1, ++dice) >> 11) / 0x1p53, skewed = 1;
    while (skew--)
        skewed *= even;
    return (uint64_t)(skewed * (double)bound);
}

static void add_python(struct path *path, const char *name, const char *file, uint32_t line)
{
    struct stack_code *code = NULL;
    array_each (each, &codes)
        if (strcmp((*each)->name, name) == 0 && strcmp((*each)->file, file) == 0)
            code = *each;
    if (!code) {
        code = alloc_zeroed(sizeof(*code));
        *code = (struct stack_code){
            .name = alloc_string(name), .file = alloc_string(file), .first_line = line};
        array_push(&codes, code);
    }
    path->frames[path->count++] = (struct stack_frame){.kind = RING_FRAME_PYTHON, .code = code};
}

/* Takes over the name. Returns the function's number. */
static uint64_t define_native(char *name)
{
    array_push(&symbols, name);
    return symbols.count;
}

static void add_native(struct path *path, uint64_t function, uint64_t offset)
{
    path->frames[path->count++] =
        (struct stack_frame){.kind = RING_FRAME_NATIVE,
                             .module = &library,
                             .start = function * FUNCTION_SIZE,
                             .address = function * FUNCTION_SIZE + offset};
}

static struct path step_then(const char *name, const char *file, uint32_t line)
{
    struct path path = {0};
    add_python(&path, "<module>", "train.py", 1);
    add_python(&path, "train_step", "train.py", 30);
    add_python(&path, name, file, line);
    return path;
}

static void end_in_operator(struct path *path, uint64_t first_function)
{
    for (uint64_t layer = 0; layer < LAYERS; layer++)
        add_native(path, first_function + layer, 7);
    path->first_kernel = first_function + LAYERS;
}

static void build_passes(void)
{
    uint64_t operators[2 * OPERATORS];
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        operators[i] = define_native(alloc_printf("_ZN2at4_ops4op%02zu4callEv", i));
        for (int n = 1; n < LAYERS + KERNELS; n++)
            define_native(alloc_printf("_ZN2at6native11op%02zu_part%02dEv", i, n));
    }
    uint64_t engine = define_native(alloc_string("_ZN5torch8autograd6Engine17evaluate_functionEv"));
    for (size_t i = 0; i < PLACES; i++) {
        forward[i] = step_then("Module._call_impl", TORCH "nn/modules/module.py", 1740);
        for (uint32_t depth = 0; depth < 5; depth++) {
            AUTO_FREE char *name =
                alloc_printf("Layer%u%c.forward", depth, (int)('a' + pick(3, 1)));
            if (depth)
                add_python(&forward[i], "Module._call_impl", TORCH "nn/modules/module.py", 1740);
            add_python(&forward[i], name, "model.py", 10 + 20 * depth);
        }
        end_in_operator(&forward[i], operators[pick(OPERATORS, 1)]);
        backward[i] = step_then("Tensor.backward", TORCH "_tensor.py", 570);
        add_python(&backward[i], "backward", TORCH "autograd/__init__.py", 240);
        add_native(&backward[i], engine, 1 + i);
        end_in_operator(&backward[i], operators[OPERATORS + pick(OPERATORS, 1)]);
    }
    optimizer = step_then("AdamW.step", TORCH "optim/adamw.py", 200);
    end_in_operator(&optimizer, operators[0]);
}

static void build_paths(void)
{
    build_passes();
    uint64_t futex = define_native(alloc_string("futex_wait"));
    reading = step_then("read_batch", "train.py", 12);
    add_native(&reading, define_native(alloc_string("decode_image")), 1);
    reducing = step_then("all_reduce", TORCH "distributed/distributed_c10d.py", 2700);
    add_native(&reducing, define_native(alloc_string("_ZN4c10d4Work4waitEv")), 1);
    add_native(&reducing, futex, 1);
    add_native(&spinning, define_native(alloc_string("_ZN4gloo9allreduceEv")), 1);
    add_native(&idle, define_native(alloc_string("_ZN3c1010ThreadPool9main_loopEm")), 1);
    add_native(&idle, futex, 1);
}

static void write_record(struct actor *actor, struct stack_sample record, const struct path *path)
{
    record.thread = &actor->thread;
    record.time = now;
    record.frames = path ? path->frames : NULL;
    record.count = path ? path->count : 0;
    encoder_write(encoder, &record);
}

static void report_running(struct actor *actor)
{
    if (actor->unreported)
        write_record(actor, (struct stack_sample){RING_RECORD_TIME, .weight = actor->unreported},
                     NULL);
    write_record(actor, (struct stack_sample){.type = RING_RECORD_STATUS}, NULL);
    actor->unreported = 0;
}

static void begin_wait(struct actor *actor, const struct path *path)
{
    report_running(actor);
    write_record(actor,
                 (struct stack_sample){RING_RECORD_STATUS, .flags = RING_STATUS_OPEN,
                                       .state = RING_THREAD_SLEEPING, .system_call = "futex"},
                 path);
}

static void sample(struct actor *actor, struct path path)
{
    if (path.first_kernel)
        add_native(&path, path.first_kernel + pick(KERNELS, 6), pick(OFFSETS, 6));
    write_record(actor, (struct stack_sample){RING_RECORD_SAMPLE, .weight = PERIOD}, &path);
    actor->unreported += PERIOD;
    if (actor->unreported >= REPORT_EVERY * PERIOD)
        report_running(actor);
}

/* The period of a step that has just passed. */
static void act(struct rank *rank, uint64_t period, bool is_odd)
{
    if (period < FORWARD_UNTIL)
        sample(&rank->main, forward[pick(PLACES, 4)]);
    else if (period < BACKWARD_UNTIL)
        sample(&rank->main, backward[pick(PLACES, 4)]);
    else if (period < OPTIMIZER_UNTIL)
        sample(&rank->main, optimizer);
    else
        sample(is_odd ? &rank->main : &rank->reducer, is_odd ? reading : spinning);
    if (!is_odd && period + 1 == OPTIMIZER_UNTIL) {
        begin_wait(&rank->main, &reducing);
        report_running(&rank->reducer);
    } else if (!is_odd && period + 1 == STEP) {
        begin_wait(&rank->reducer, &idle);
        report_running(&rank->main);
    }
}

static void start_thread(struct actor *actor, struct rank *rank, uint32_t number, const char *name)
{
    actor->thread =
        (struct stack_thread){.process = &rank->process, .tid = rank->process.pid + number};
    snprintf(actor->thread.name, sizeof(actor->thread.name), "%s", name);
    if (number)
        begin_wait(actor, &idle);
    else
        report_running(actor);
}

/* Every host has the same PIDs. */
static void start_rank(struct rank *rank, int32_t number, int32_t local)
{
    rank->process = (struct stack_process){.pid = 1000 + 100 * local,
                                           .name = "python",
                                           .command = "python train.py",
                                           .role = RING_ROLE_RANK,
                                           .rank = number,
                                           .local_rank = local};
    start_thread(&rank->main, rank, 0, "python");
    start_thread(&rank->reducer, rank, 1, "pt_gloo_runloop");
    for (uint32_t i = 0; i < PARKED; i++)
        start_thread(&rank->parked[i], rank, 2 + i, "pt_thread_pool");
}

static void end_rank(struct rank *rank)
{
    struct actor *running[] = {&rank->main, &rank->reducer};
    for (size_t i = 0; i < COUNT_OF(running); i++)
        if (running[i]->unreported)
            report_running(running[i]);
}

struct job {
    const char *folder;
    uint64_t ranks, ranks_a_host, seconds, odd_rank;
};

/* Returns zero or an errno. */
static int run_ranks(const struct job *job, uint64_t host, struct ring_header *header,
                     struct recorder *recorder)
{
    uint64_t first = host * job->ranks_a_host;
    uint64_t count = min_u64(job->ranks_a_host, job->ranks - first);
    AUTO_FREE struct rank *ranks = alloc_zeroed(count * sizeof(*ranks));
    for (uint64_t i = 0; i < count; i++)
        start_rank(&ranks[i], (int32_t)(first + i), (int32_t)i);
    for (uint64_t period = 0; period < job->seconds * SECOND / PERIOD; period++) {
        now += PERIOD;
        for (uint64_t i = 0; i < count; i++)
            act(&ranks[i], period % STEP, first + i == job->odd_rank);
        ring_beat(header, now);
        if (period % STEP == 0) { /* twice a second */
            feed_poll(recorder->feed);
            recorder_flush(recorder);
        }
    }
    for (uint64_t i = 0; i < count; i++)
        end_rank(&ranks[i]);
    ring_finish(header, RING_END_DURATION);
    feed_poll(recorder->feed);
    return recorder_finish(recorder);
}

/* Each host has booted at another time, and has its own copy of the library. */
static void describe_host(struct ring_header *header, uint64_t host)
{
    memset(header->host, 0, sizeof(header->host));
    snprintf(header->host, sizeof(header->host), "node%u", (unsigned)host);
    now = (1000 + hash_mix(1, host) % 1000000) * SECOND;
    header->sampling_since = header->heartbeat = header->anchor_monotonic = now;
    header->anchor_realtime = DATE_OF_ORIGIN;
    library.file_time = DATE_OF_ORIGIN - host * SECOND;
    library.ref = (struct ring_ref){0};
    array_each (code, &codes)
        (*code)->ref = (struct ring_ref){0};
}

static int record_host(const struct job *job, uint64_t host, struct ring_file *ring,
                       struct error *error)
{
    describe_host(ring->header, host);
    struct feed *feed = feed_open(RING_NAME, error);
    if (!feed)
        return -1;
    AUTO_FREE char *path = alloc_printf("%s/%s.prof", job->folder, ring->header->host);
    FILE *out = fopen(path, "we");
    int failure = errno;
    if (out) {
        struct recorder recorder;
        recorder_init(&recorder, feed, NULL, out);
        encoder = encoder_create(ring, (struct namer){0});
        failure = run_ranks(job, host, ring->header, &recorder);
        encoder_destroy(encoder);
        recorder_deinit(&recorder);
        fclose(out);
    }
    feed_destroy(feed);
    return failure ? error_set(error, "cannot write %s: %s", path, strerror(failure)) : 0;
}

static int write_hosts(const struct job *job, struct error *error)
{
    const struct ring_plan plan = {.name = RING_NAME,
                                   .period = PERIOD,
                                   .events = RING_EVENT_CPU | RING_EVENT_WALL,
                                   .first_pid = 1000,
                                   .source = "synthetic",
                                   .command = "python train.py (synthetic)"};
    build_paths();
    int result = 0;
    for (uint64_t host = 0; result == 0 && host * job->ranks_a_host < job->ranks; host++) {
        struct ring_file ring;
        if (ring_file_init(&ring, &plan, error) < 0)
            return -1;
        result = record_host(job, host, &ring, error);
        ring_file_discard(&ring);
    }
    return result;
}

int main(int argc, char **argv)
{
    struct error error = {"usage: write_job FOLDER RANKS RANKS_A_HOST SECONDS ODD_RANK"};
    struct job job = {argv[1], 0, 0, 0, 0};
    if (argc != 6 || text_parse_number(argv[2], 1, 100000, &job.ranks, &error) < 0 ||
        text_parse_number(argv[3], 1, 1000, &job.ranks_a_host, &error) < 0 ||
        text_parse_number(argv[4], 1, 86400, &job.seconds, &error) < 0 ||
        text_parse_number(argv[5], 0, 100000, &job.odd_rank, &error) < 0 ||
        write_hosts(&job, &error) < 0) {
        error_print(&error);
        return EXIT_FAILED;
    }
    return EXIT_DONE;
}
