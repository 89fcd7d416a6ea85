#include "viewer/export/export.h"

#include "common/draft.h"
#include "viewer/analysis/analysis_text.h"
#include "viewer/recording/excerpt.h"

#include <signal.h>
#include <unistd.h>

static const struct format formats[FILE_TYPES] = {
    [FILE_FOLDED] = {&file_types[FILE_FOLDED], .write = folded_write},
    [FILE_SPEEDSCOPE] = {&file_types[FILE_SPEEDSCOPE], .write = speedscope_write},
    [FILE_PPROF] = {&file_types[FILE_PPROF], .write = pprof_write},
    [FILE_TRACE] = {&file_types[FILE_TRACE], .write = trace_write},
    [FILE_SVG] = {&file_types[FILE_SVG], .write = svg_write},
    [FILE_RECORDING] = {&file_types[FILE_RECORDING], .copy = excerpt_write},
};

const struct choices format_choices = CHOICES("format", file_types);

const struct format *format_of_type(const struct file_type *type)
{
    return &formats[type - file_types];
}

const struct format *format_for_path(const char *path, struct error *error)
{
    const struct file_type *type = file_type_of_name(path);
    if (type)
        return format_of_type(type);
    AUTO_BUFFER struct buffer known = {0};
    for (size_t i = 0; i < FILE_TYPES; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", file_types[i].extension);
    error_format(error, "cannot tell a format from the name '%s'; give one, as in -f %s, or use %s",
                 path, file_types[FILE_FOLDED].name, buffer_text(&known));
    return NULL;
}

enum destination_plan export_check(const struct destination *destination, const struct feed *feed,
                                   struct error *error)
{
    const struct source *source =
        S_ISREG(destination->status.st_mode) ? feed_source_at(feed, &destination->status) : NULL;
    if (source)
        return error_set(error, "%s is the %s itself; choose another file for -o",
                         destination->path, source->is_recording ? "recording" : "ring");
    return destination_check(destination, error);
}

int export_write(struct analysis *analysis, struct destination *destination, struct error *news,
                 struct error *error)
{
    const struct format *format = format_of_type(destination->type);
    signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files is a failure like any other */
    if (!destination->is_in_place && destination->status.st_size && !analysis->total &&
        !format->copy)
        return error_set(error, "%s is kept as it was. %s", destination->path,
                         analysis_why_empty(analysis));
    AUTO_DRAFT struct draft draft = {0};
    if (draft_init(&draft, destination, error) < 0)
        return -1;
    if (!format->copy)
        format->write(analysis, draft.file);
    else if (format->copy(analysis, draft.file, error) < 0 && !ferror(draft.file))
        return -1;
    /* A network file system tells of a full disk only at the sync. */
    if (fflush(draft.file) != 0 || ferror(draft.file) ||
        (!destination->is_in_place && fsync(fileno(draft.file)) < 0))
        return destination_explain(destination, error);
    return draft_publish(&draft, news, error);
}
