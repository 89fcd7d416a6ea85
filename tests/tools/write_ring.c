/* Writes a synthetic ring whose every number is known, from a script on stdin.
 *
 *   write_ring NAME [SIZE]
 *
 *   host NAME                   of the machine; all rings that have one begin at the same date
 *   clock MS                    how far its monotonic clock is ahead of other rings'
 *   start MS                    how much later than other rings its sampling begins
 *   expire                      the run ends by its -d, and not with the job
 *   period MS                   between samples; these five come before the first thread
 *   thread PID TID RANK NAME    what follows is of that thread, whose clock starts at zero
 *   run MS STACK                a sample every period, by default of 10 ms
 *   locked|apart MS STACK       the same, holding the GIL or a subinterpreter's own
 *   sleep|disk|cpu|gil MS STACK a wait
 *   hold MS STACK               a sleep that is still going on when the ring ends
 *   calls COUNT NAME            of the driver, a microsecond each
 *   end                         of the thread
 *
 * A process is a rank or, if its first thread's name is pt_data_worker, a DataLoader worker.
 * A stack is frames between semicolons: NAME@FILE:LINE is Python's, SYMBOL+OFFSET is native. */
#include "agent/ring/encoder.h"
#include "agent/ring/ring_file.h"
#include "common/clock.h"
#include "common/idmap.h"
#include "common/text.h"

#include <stdio.h>

#define PERIOD (10 * MILLISECOND)
#define STATUS_INTERVAL (200 * MILLISECOND)
#define ORIGIN (1000 * SECOND)
#define DATE_OF_ORIGIN (1700000000 * SECOND)
#define THREADS_MAX 4096
#define FUNCTION_SIZE 0x10000

struct actor {
    struct stack_thread thread;
    uint64_t time, unreported;
};

static struct ring_file ring;
static enum ring_end end_of_run = RING_END_JOB;
static struct encoder *encoder;
static struct stack_process processes[THREADS_MAX];
static struct actor actors[THREADS_MAX], *actor;
static size_t actor_count;
static ARRAY(struct stack_frame) frames;
static ARRAY(struct stack_code *) codes; /* a native function has one too, for its name */
static struct idmap code_ids;

static struct symbol name_address(void *context, uint64_t address, uint64_t floor)
{
    (void)context, (void)floor;
    return (struct symbol){codes.items[address / FUNCTION_SIZE - 1]->name, address};
}

static struct stack_module module = {
    .flags = RING_MODULE_NO_FILE, .path = "/synthetic/libjob.so", .namer.find = name_address};

static uint64_t take_number(char **rest)
{
    return *rest ? strtoull(strsep(rest, " "), NULL, 10) : 0;
}

static struct stack_frame frame_of(char *text)
{
    char *offset = strchr(text, '@') ? NULL : strrchr(text, '+');
    if (offset)
        *offset++ = '\0';
    uint64_t key = hash_span(0, span_of_string(text)), id = idmap_get(&code_ids, key);
    if (!id) {
        struct stack_code *code = alloc_zeroed(sizeof(*code));
        char *rest = alloc_string(text);
        code->name = strsep(&rest, "@");
        code->file = strsep(&rest, ":");
        code->first_line = take_number(&rest);
        array_push(&codes, code);
        idmap_put(&code_ids, key, id = codes.count);
    }
    if (codes.items[id - 1]->file)
        return (struct stack_frame){.kind = RING_FRAME_PYTHON, .code = codes.items[id - 1]};
    return (struct stack_frame){.kind = RING_FRAME_NATIVE,
                                .module = &module,
                                .start = id * FUNCTION_SIZE,
                                .address = id * FUNCTION_SIZE + take_number(&offset)};
}

static void write_record(struct stack_sample record, bool has_stack)
{
    record.thread = &actor->thread;
    record.time = actor->time;
    record.frames = frames.items;
    record.count = has_stack ? frames.count : 0;
    encoder_write(encoder, &record);
}

static void report_running(void)
{
    if (actor->unreported)
        write_record((struct stack_sample){RING_RECORD_TIME, .weight = actor->unreported}, false);
    write_record((struct stack_sample){.type = RING_RECORD_STATUS}, false);
    actor->unreported = 0;
}

static void switch_thread(char *rest)
{
    uint32_t pid = take_number(&rest), tid = take_number(&rest);
    int32_t rank = (int32_t)take_number(&rest);
    struct stack_process *process = processes;
    while (process->pid && process->pid != pid)
        process++;
    if (!process->pid)
        *process = (struct stack_process){
            .pid = pid,
            .name = "python",
            .command = "python train.py",
            .role = rest && strcmp(rest, "pt_data_worker") == 0 ? RING_ROLE_WORKER : RING_ROLE_RANK,
            .rank = rank,
            .local_rank = rank};
    if (actor_count == THREADS_MAX - 1)
        exit(EXIT_USAGE);
    actor = &actors[actor_count++];
    *actor = (struct actor){{.process = process, .tid = tid}, .time = ring.header->sampling_since};
    snprintf(actor->thread.name, sizeof(actor->thread.name), "%s", rest ? rest : "");
    report_running();
}

static void spend(const char *how, char *rest)
{
    uint64_t end = actor->time + take_number(&rest) * MILLISECOND;
    for (frames.count = 0; rest;)
        array_push(&frames, frame_of(strsep(&rest, ";")));
    uint64_t period = ring.header->period;
    unsigned held = strcmp(how, "locked") == 0  ? RING_HOLDS_GIL
                    : strcmp(how, "apart") == 0 ? RING_HOLDS_GIL | RING_HOLDS_OTHER_GIL
                                                : 0;
    bool is_running = held || strcmp(how, "run") == 0;
    while (is_running && actor->time < end) {
        actor->time += period;
        actor->unreported += period;
        write_record((struct stack_sample){RING_RECORD_SAMPLE, .weight = period, .flags = held},
                     true);
        if (actor->unreported >= STATUS_INTERVAL)
            report_running();
    }
    if (is_running)
        return;
    report_running();
    write_record((struct stack_sample){RING_RECORD_STATUS,
                                       .flags = RING_STATUS_OPEN |
                                                (strcmp(how, "gil") == 0 ? RING_WAITS_FOR_GIL : 0),
                                       .state = strcmp(how, "disk") == 0  ? RING_THREAD_DISK_WAIT
                                                : strcmp(how, "cpu") == 0 ? RING_THREAD_RUNNABLE
                                                                          : RING_THREAD_SLEEPING},
                 true);
    actor->time = end;
    if (strcmp(how, "hold") != 0)
        report_running();
}

static void describe_machine(const char *verb, char *rest)
{
    struct ring_header *header = ring.header;
    if (strcmp(verb, "host") == 0 && rest) {
        memset(header->host, 0, sizeof(header->host));
        snprintf(header->host, sizeof(header->host), "%s", rest);
        header->anchor_realtime = DATE_OF_ORIGIN;
        return;
    }
    uint64_t time = take_number(&rest) * MILLISECOND;
    if (strcmp(verb, "period") == 0 && time)
        header->period = time;
    else if (strcmp(verb, "expire") == 0)
        end_of_run = RING_END_DURATION;
    else if (strcmp(verb, "clock") == 0 || strcmp(verb, "start") == 0)
        header->heartbeat = header->sampling_since += time;
    else
        exit(EXIT_USAGE);
    header->anchor_monotonic += strcmp(verb, "clock") == 0 ? time : 0;
}

static void obey(char *rest)
{
    const char *verb = strsep(&rest, " ");
    if (strcmp(verb, "thread") == 0) {
        switch_thread(rest);
    } else if (!actor) {
        describe_machine(verb, rest);
    } else if (strcmp(verb, "calls") == 0) {
        uint64_t count = take_number(&rest), numbers[8] = {count, count, [4] = 1000};
        write_record((struct stack_sample){RING_RECORD_CALLS, .weight = count * 1000,
                                           .tail = &(struct stack_tail){rest, NULL, numbers,
                                                                        COUNT_OF(numbers)}},
                     false);
    } else if (strcmp(verb, "end") == 0) {
        report_running();
        write_record((struct stack_sample){RING_RECORD_STATUS, .state = RING_THREAD_GONE}, false);
    } else {
        spend(verb, rest);
    }
}

int main(int argc, char **argv)
{
    struct ring_plan plan = {.name = argc > 1 ? argv[1] : "",
                             .size = 1 << 20,
                             .period = PERIOD,
                             .events = RING_EVENT_CPU | RING_EVENT_WALL | RING_EVENT_CUDA,
                             .source = "synthetic",
                             .command = "python train.py"};
    struct error error;
    if ((argc > 2 && text_parse_size(argv[2], &plan.size, &error) < 0) ||
        ring_file_init(&ring, &plan, &error) < 0) {
        error_print(&error);
        return EXIT_FAILED;
    }
    ring_file_remove_predecessor(&ring);
    encoder = encoder_create(&ring, (struct namer){0});
    ring.header->sampling_since = ring.header->heartbeat = ring.header->anchor_monotonic = ORIGIN;
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        obey(line);
    }
    for (actor = actors; actor < actors + actor_count; actor++) {
        if (actor->unreported)
            report_running();
        if (actor->time > ring.header->heartbeat)
            ring_beat(ring.header, actor->time);
    }
    ring_finish(ring.header, end_of_run);
    ring_file_deinit(&ring);
    return EXIT_DONE;
}
