#include "viewer/ui/export_dialog.h"

#include "viewer/widgets/prompt.h"

void export_dialog_open(struct export_dialog *dialog, const struct analysis *analysis)
{
    if (!dialog->path.size)
        dialog->format = file_type_named("svg") - file_types;
    char moment[sizeof("YYYYMMDD-HHMMSS")] = "";
    time_t now = time(NULL);
    strftime(moment, sizeof(moment), "%Y%m%d-%H%M%S", localtime(&now));
    buffer_truncate(&dialog->path, 0);
    buffer_printf(&dialog->path, "%.*s-%s%s", (int)strcspn(analysis->feed->label, "."),
                  analysis->feed->label, moment, file_types[dialog->format].extension);
    dialog->feed = analysis->feed;
    dialog->state = EXPORT_ASKING;
}

static void offer_next_format(struct export_dialog *dialog)
{
    const char *path = buffer_text(&dialog->path), *name = text_basename(path);
    const char *extension = strstr(name, file_types[dialog->format].extension);
    extension = extension ? extension : strrchr(name, '.');
    if (extension)
        buffer_truncate(&dialog->path, extension - path);
    dialog->format = (dialog->format + 1) % format_choices.count;
    buffer_add_string(&dialog->path, file_types[dialog->format].extension);
}

/* As the shell would have it. The caller frees it. */
static char *path_of(const struct export_dialog *dialog)
{
    const char *path = buffer_text(&dialog->path), *home = getenv("HOME");
    return home && text_starts_with(path, "~/") ? alloc_printf("%s%s", home, path + 1)
                                                : alloc_string(path);
}

static enum destination_plan find_destination(const struct export_dialog *dialog,
                                              struct destination *destination, struct error *error)
{
    AUTO_FREE char *path = path_of(dialog);
    const struct file_type *type = file_type_of_name(path);
    if (!type)
        return error_set(error, "That name has no known extension; Tab offers them.");
    if (destination_init(destination, path, type, false, error) < 0)
        return DESTINATION_REFUSED;
    if (destination->file >= 0 && !S_ISREG(destination->status.st_mode))
        return error_set(error, "That is not a regular file.");
    return export_check(destination, dialog->feed, error);
}

static void accept_name(struct export_dialog *dialog, struct buffer *notice)
{
    AUTO_DESTINATION struct destination destination = {0};
    struct error error;
    enum destination_plan plan = find_destination(dialog, &destination, &error);
    if (plan < 0) {
        text_add_clean(notice, span_of_string(error.text));
    } else if (plan != DESTINATION_FREE && dialog->state == EXPORT_ASKING) {
        buffer_printf(notice, "That file exists; Enter again %s.",
                      plan == DESTINATION_NUMBERS ? "keeps it under a numbered name"
                                                  : "replaces it");
        dialog->state = EXPORT_CONFIRMING;
    } else {
        dialog->state = EXPORT_WAITING;
    }
}

void export_dialog_press(struct export_dialog *dialog, int key, struct buffer *notice)
{
    enum prompt_outcome outcome = prompt_press(&dialog->path, key);
    if (outcome == PROMPT_TAB)
        offer_next_format(dialog);
    if (outcome == PROMPT_ENTERED)
        accept_name(dialog, notice);
    else
        dialog->state = outcome == PROMPT_CANCELLED ? EXPORT_CLOSED : EXPORT_ASKING;
}

/* A file must not hold a provisional name. */
static bool has_all_names(struct analysis *analysis, const struct format *format)
{
    const struct work_queue *queue = names_work_queue(analysis->names);
    const struct call_tree *tree = analysis_tree(analysis);
    array_each (call, &tree->calls) {
        if (call->weights.total)
            names_symbol(analysis->names, call->function);
        if (call->weights.total && format->has_native_lines)
            names_have_source(analysis->names, call->function);
    }
    return !work_queue_is_pending(queue, WORK_FILES) && !work_queue_is_pending(queue, WORK_NETWORK);
}

bool export_dialog_proceed(struct export_dialog *dialog, struct analysis *analysis,
                           struct buffer *notice)
{
    if (dialog->state != EXPORT_WAITING)
        return false;
    AUTO_FREE char *path = path_of(dialog);
    struct error error, news;
    const struct format *format = format_named(file_type_of_name(path)->name);
    if (!has_all_names(analysis, format))
        return false;
    struct work_queue *queue = names_work_queue(analysis->names);
    names_use_work_queue(analysis->names, NULL);
    AUTO_DESTINATION struct destination destination = {0};
    int result = find_destination(dialog, &destination, &error) < 0
                     ? -1
                     : export_write(analysis, &destination, &news, &error);
    names_use_work_queue(analysis->names, queue);
    if (result == 0)
        error_format(&error, "Wrote %s, as %s%s%s%s%s.", path, format->name,
                     analysis->base ? ", without the baseline" : "",
                     format->copy && !analysis->feed->is_recording && analysis->feed->header.oldest
                         ? ", of the time that the ring still holds"
                         : "",
                     *news.text ? "; " : "", news.text);
    buffer_truncate(notice, 0);
    text_add_clean(notice, span_of_string(error.text));
    dialog->state = EXPORT_CLOSED;
    return true;
}
