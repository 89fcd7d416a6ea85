/* speedscope's own format: a sampled profile for each thread, in time order. */
#include "viewer/export/caption.h"
#include "viewer/export/export.h"
#include "viewer/export/timed.h"
#include "viewer/names/labels.h"

#include <inttypes.h>

struct speedscope {
    struct timed_export timed;
    ARRAY(uint32_t) frames;   /* functions, in the order of their first use */
    struct idmap frame_index; /* by function: its place there, plus one */
    size_t profiles, busiest;
    uint64_t most_running;

    /* The current thread. */
    ARRAY(uint64_t) weights;
    uint32_t last_call;
    uint64_t total, running;
};

static void begin_thread(void *context)
{
    struct speedscope *file = context;
    const struct profile *profile = &file->timed.analysis->feed->profile;
    uint32_t id = file->timed.thread;
    AUTO_FREE char *process = label_of_process(profile, profile->threads.items[id].process);
    AUTO_FREE char *thread = label_of_thread(profile, id);
    AUTO_FREE char *name = alloc_printf("%s: %s", process, thread);
    timed_export_text(&file->timed, file->profiles ? ",\n{\"name\":" : "\n{\"name\":", name);
    fputs(",\"type\":\"sampled\",\"unit\":\"nanoseconds\",\"samples\":[", file->timed.out);
    file->weights.count = file->total = file->running = 0;
    file->last_call = CALL_ROOT;
}

static uint32_t index_of(struct speedscope *file, uint32_t function)
{
    if (!idmap_get(&file->frame_index, function)) {
        array_push(&file->frames, function);
        idmap_put(&file->frame_index, function, file->frames.count);
    }
    return idmap_get(&file->frame_index, function) - 1;
}

static void add(void *context, const struct interval *interval)
{
    struct speedscope *file = context;
    struct timed_export *timed = &file->timed;
    uint32_t call = call_tree_place(&timed->tree, interval->node);
    if (call != file->last_call) {
        fputs(file->weights.count ? ",\n[" : "\n[", timed->out);
        for (size_t i = 0; i < timed->stack.count; i++)
            fprintf(timed->out, "%s%u", i ? "," : "", index_of(file, timed->stack.items[i]));
        fputs("]", timed->out);
        array_push(&file->weights, 0);
        file->last_call = call;
    }
    file->weights.items[file->weights.count - 1] += interval->duration;
    file->total += interval->duration;
    file->running += interval->activity.state == RING_THREAD_RUNNING ? interval->duration : 0;
}

static void end_thread(void *context)
{
    struct speedscope *file = context;
    FILE *out = file->timed.out;
    fputs("],\n\"weights\":[", out);
    for (size_t i = 0; i < file->weights.count; i++)
        fprintf(out, "%s%" PRIu64, i ? "," : "", file->weights.items[i]);
    fprintf(out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", file->total);
    if (file->running > file->most_running) {
        file->most_running = file->running;
        file->busiest = file->profiles;
    }
    file->profiles++;
}

static void write_frames(struct speedscope *file)
{
    struct timed_export *timed = &file->timed;
    struct names *names = timed->analysis->names;
    for (size_t i = 0; i < file->frames.count; i++) {
        uint32_t id = file->frames.items[i];
        AUTO_BUFFER struct buffer place = {0};
        names_add_place(names, id, true, &place);
        timed_export_text(timed, i ? ",\n{\"name\":" : "\n{\"name\":", names_function(names, id));
        if (place.size)
            timed_export_text(timed, ",\"file\":", buffer_text(&place));
        const struct profile_function *function = &timed->tree.profile->functions.items[id];
        if (function->kind == RING_FRAME_PYTHON)
            fprintf(timed->out, ",\"line\":%" PRIu64, function->start);
        fputs("}", timed->out);
    }
}

void speedscope_write(struct analysis *analysis, FILE *out)
{
    static const struct timed_steps steps = {begin_thread, add, end_thread};
    struct speedscope file = {0};
    timed_export_init(&file.timed, analysis, out);
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"profview\",\n\"profiles\":[",
          out);
    timed_export_walk(&file.timed, &steps, &file);
    fprintf(out, "],\n\"activeProfileIndex\":%zu,\n\"shared\":{\"frames\":[", file.busiest);
    write_frames(&file);

    struct caption caption;
    caption_init(&caption, analysis);
    AUTO_FREE char *name =
        alloc_printf("%s: %s%s%s", caption.title, caption.summary, caption.warning ? "; " : "",
                     caption.warning ? caption.warning : "");
    timed_export_text(&file.timed, "]},\n\"name\":", name);
    fputs("}\n", out);

    caption_deinit(&caption);
    timed_export_deinit(&file.timed);
    array_deinit(&file.frames);
    idmap_deinit(&file.frame_index);
    array_deinit(&file.weights);
}
