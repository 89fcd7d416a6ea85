#include "viewer/export/export.h"

#include "common/destination.h"
#include "common/file_lock.h"
#include "common/file_open.h"
#include "viewer/export/draft.h"
#include "viewer/recording/excerpt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct format formats[] = {
    {"folded", ".folded", .write = folded_write},
    {"speedscope", ".speedscope.json", ".speedscope", .write = speedscope_write},
    {"pprof", ".pprof", ".pb.gz", .write = pprof_write, .is_binary = true},
    {"trace", ".trace.json", ".json", .write = trace_write},
    {"svg", ".svg", .write = svg_write},
    {"prof", ".prof", .copy = excerpt_write, .is_binary = true},
};

const struct choices format_choices = CHOICES("format", formats);

static bool has_extension(const char *path, const char *extension)
{
    return extension && strlen(path) >= strlen(extension) &&
           strcasecmp(path + strlen(path) - strlen(extension), extension) == 0;
}

const struct format *format_for_path(const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return &formats[0];
    AUTO_BUFFER struct buffer known = {0};
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (has_extension(path, format->extension) || has_extension(path, format->other_extension))
            return format;
        buffer_printf(&known, "%s%s", known.size ? ", " : "", format->extension);
    }
    error_format(error, "cannot tell a format from the name '%s'; give one, as in -f %s, or use %s",
                 path, formats[0].name, buffer_text(&known));
    return NULL;
}

static int explain_failure(const char *path, struct error *error)
{
    return error_set(error, "cannot write %s: %s", path, strerror(errno));
}

static int write_to(const struct format *format, struct study *study, FILE *out, const char *path,
                    struct error *error)
{
    if (format->is_binary && isatty(fileno(out)))
        return error_set(error,
                         "%s is not text, so not for a terminal; name a file, as in -o job%s",
                         format->name, format->extension);
    if (!format->copy)
        format->write(study, out);
    else if (format->copy(study, out, error) < 0 && !ferror(out))
        return -1;
    return fflush(out) != 0 || ferror(out) ? explain_failure(path, error) : 0;
}

static int write_to_device(const struct format *format, struct study *study, const char *path,
                           const char *found, struct error *error)
{
    FILE *out = fopen(found, "we");
    if (!out)
        return explain_failure(path, error);
    int result = write_to(format, study, out, path, error);
    fclose(out);
    return result;
}

static int replace_file(const struct format *format, struct study *study, const char *path,
                        const char *found, const struct stat *old, struct error *error)
{
    AUTO_FREE char *through_links = old ? realpath(found, NULL) : NULL;
    mode_t mask = umask(0);
    umask(mask);
    mode_t mode = format->copy ? 0600 : old ? old->st_mode & 0777 : 0666 & ~mask;
    struct draft draft;
    int result = draft_init(&draft, through_links ? through_links : path, mode)
                     ? write_to(format, study, draft.file, path, error)
                     : explain_failure(path, error);
    if (result == 0 && !draft_publish(&draft))
        result = explain_failure(path, error);
    draft_deinit(&draft);
    return result;
}

static bool is_being_recorded(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY);
    return fd >= 0 && file_lock_test(fd) > 0;
}

static bool is_same_file(int fd, const struct stat *file)
{
    struct stat opened;
    return fstat(fd, &opened) == 0 && opened.st_dev == file->st_dev &&
           opened.st_ino == file->st_ino;
}

int export_write(const struct format *format, struct study *study, const char *path,
                 struct error *error)
{
    signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files is a failure like any other */
    bool is_stdout = strcmp(path, "-") == 0;
    AUTO_CLOSE int handle = -1;
    if (!is_stdout && destination_find(path, true, &handle, error) < 0)
        return -1;
    AUTO_FREE char *found = alloc_printf("/proc/self/fd/%d", handle);
    struct stat old;
    bool exists = handle >= 0 && fstat(handle, &old) == 0;
    if (is_stdout || (exists && is_same_file(STDOUT_FILENO, &old)))
        return write_to(format, study, stdout, "the output", error);
    const struct source *source = exists ? feed_source_at(study->feed, &old) : NULL;
    if (source)
        return error_set(error, "%s is the %s itself; choose another file for -o", path,
                         source->is_recording ? "recording" : "ring");
    if (exists && is_being_recorded(found))
        return error_set(error, "%s is still being recorded; choose another file for -o", path);
    if (exists && S_ISREG(old.st_mode) && !study->total && !format->copy)
        return error_set(error, "%s is kept as it was. %s", path, study_why_empty(study));
    return exists && !S_ISREG(old.st_mode)
               ? write_to_device(format, study, path, found, error)
               : replace_file(format, study, path, found, exists ? &old : NULL, error);
}
