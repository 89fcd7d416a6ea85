/* speedscope's own format: a sampled profile for each thread, in time order. */
#include "viewer/export/caption.h"
#include "viewer/export/flame_chart.h"
#include "viewer/export/format.h"
#include "viewer/names/labels.h"

#include <inttypes.h>

struct speedscope {
    struct flame_chart chart;
    ARRAY(uint32_t) frames;   /* functions, in the order of their first use */
    struct idmap frame_index; /* by function */
    size_t profiles, busiest;
    uint64_t most_running;
};

static void write_stack(struct speedscope *file, uint32_t node)
{
    flame_chart_find_stack(&file->chart, node);
    for (size_t i = file->chart.stack.count; i-- > 0;) {
        uint32_t function = file->chart.stack.items[i];
        uint32_t index = idmap_index(&file->frame_index, function);
        if (index == file->frames.count)
            array_push(&file->frames, function);
        fprintf(file->chart.out, "%u%s", index, i ? "," : "");
    }
}

static void write_thread(struct speedscope *file)
{
    struct flame_chart *chart = &file->chart;
    const struct profile *profile = chart->tree.profile;
    uint32_t id = chart->intervals.thread, last_call = CALL_ROOT;
    AUTO_FREE char *process = label_of_process(profile, profile->threads.items[id].process);
    AUTO_FREE char *thread = label_of_thread(profile, id);
    AUTO_FREE char *name = alloc_printf("%s: %s", process, thread);
    flame_chart_text(chart, file->profiles ? ",\n{\"name\":" : "\n{\"name\":", name);
    fputs(",\"type\":\"sampled\",\"unit\":\"nanoseconds\",\"samples\":[", chart->out);

    AUTO_ARRAY ARRAY(uint64_t) weights = {0};
    uint64_t total = 0, running = 0;
    array_each (interval, &chart->intervals.list) {
        uint32_t call = call_tree_place(&chart->tree, interval->node);
        if (!weights.count || call != last_call) {
            fputs(weights.count ? ",\n[" : "\n[", chart->out);
            write_stack(file, interval->node);
            fputs("]", chart->out);
            array_push(&weights, 0);
            last_call = call;
        }
        weights.items[weights.count - 1] += interval->duration;
        total += interval->duration;
        running += interval->activity.state == RING_THREAD_RUNNING ? interval->duration : 0;
    }
    fputs("],\n\"weights\":[", chart->out);
    for (size_t i = 0; i < weights.count; i++)
        fprintf(chart->out, "%s%" PRIu64, i ? "," : "", weights.items[i]);
    fprintf(chart->out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", total);
    if (running > file->most_running) {
        file->most_running = running;
        file->busiest = file->profiles;
    }
    file->profiles++;
}

static void write_frames(struct speedscope *file)
{
    struct flame_chart *chart = &file->chart;
    struct names *names = chart->analysis->names;
    for (size_t i = 0; i < file->frames.count; i++) {
        uint32_t id = file->frames.items[i];
        AUTO_BUFFER struct buffer place = {0};
        names_add_place(names, id, true, &place);
        flame_chart_text(chart, i ? ",\n{\"name\":" : "\n{\"name\":", names_function(names, id));
        if (place.size)
            flame_chart_text(chart, ",\"file\":", buffer_text(&place));
        const struct profile_function *function = &chart->tree.profile->functions.items[id];
        if (function->kind == RING_FRAME_PYTHON)
            fprintf(chart->out, ",\"line\":%" PRIu64, function->start);
        fputs("}", chart->out);
    }
}

static void write_speedscope(struct analysis *analysis, FILE *out)
{
    struct speedscope file = {0};
    flame_chart_init(&file.chart, analysis, out);
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"profview\",\n\"profiles\":[",
          out);
    while (intervals_next_thread(&file.chart.intervals))
        write_thread(&file);
    fprintf(out, "],\n\"activeProfileIndex\":%zu,\n\"shared\":{\"frames\":[", file.busiest);
    write_frames(&file);

    AUTO_CAPTION struct caption caption = caption_of(analysis);
    AUTO_FREE char *name =
        alloc_printf("%s: %s%s%s", caption.title, caption.summary, caption.warning ? "; " : "",
                     caption.warning ? caption.warning : "");
    flame_chart_text(&file.chart, "]},\n\"name\":", name);
    fputs("}\n", out);

    flame_chart_deinit(&file.chart);
    array_deinit(&file.frames);
    idmap_deinit(&file.frame_index);
}

const struct format speedscope_format = {"speedscope", .write = write_speedscope};
