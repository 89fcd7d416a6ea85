#include "viewer/export/export.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct format formats[] = {
    {"folded", ".folded", folded_write},
};

const struct choices format_choices = CHOICES("format", formats);

const struct format *format_for_path(const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return &formats[0];
    const char *extension = strrchr(text_basename(path), '.');
    for (size_t i = 0; extension && i < COUNT_OF(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    error_format(error, "cannot tell a format from the name '%s'; give one, as in -f %s", path,
                 formats[0].name);
    return NULL;
}

static bool write_and_close(const struct format *format, struct study *study, FILE *out)
{
    if (!out)
        return false;
    format->write(study, out);
    bool written = !ferror(out);
    return fclose(out) == 0 && written;
}

static bool replace_file(const struct format *format, struct study *study, const char *path,
                         const struct stat *old)
{
    AUTO_FREE char *through_links = realpath(path, NULL);
    path = through_links ? through_links : path;
    AUTO_FREE char *draft = alloc_printf("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return false;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, old ? old->st_mode & 0777 : 0666 & ~mask);
    if (write_and_close(format, study, fdopen(fd, "w")) && rename(draft, path) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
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
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (strcmp(path, "-") == 0 || (exists && is_same_file(STDOUT_FILENO, &old))) {
        format->write(study, stdout);
        return 0;
    }
    if (exists && is_same_file(study->feed->reader.fd, &old))
        return error_set(error, "%s is the ring itself; choose another file for -o", path);
    bool written = exists && !S_ISREG(old.st_mode)
                       ? write_and_close(format, study, fopen(path, "we"))
                       : replace_file(format, study, path, exists ? &old : NULL);
    return written ? 0 : error_set(error, "cannot write %s: %s", path, strerror(errno));
}
