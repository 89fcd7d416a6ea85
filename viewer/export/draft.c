#include "viewer/export/draft.h"

#include "common/alloc.h"
#include "common/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

bool draft_init(struct draft *draft, const char *path, mode_t mode)
{
    *draft = (struct draft){.path = alloc_string(path)};
    AUTO_FREE char *copy = alloc_string(draft->path);
    const char *folder = dirname(copy);
    draft->interim_path = alloc_printf("%s/.profview-%d-%" PRIx64, folder, getpid(), clock_now());

    /* A file without a name leaves nothing even after kill -9, but NFS has no such thing. */
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        fd = open(draft->interim_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
        draft->has_interim_name = fd >= 0;
    }
    if (fd < 0)
        return false;
    fchmod(fd, mode);
    draft->file = fdopen(fd, "w");
    if (!draft->file)
        close(fd);
    return draft->file != NULL;
}

bool draft_publish(struct draft *draft)
{
    /* A network file system tells of a full disk only at the sync. */
    if (fflush(draft->file) != 0 || ferror(draft->file) || fsync(fileno(draft->file)) < 0)
        return false;
    AUTO_FREE char *link = alloc_printf("/proc/self/fd/%d", fileno(draft->file));
    if (!draft->has_interim_name &&
        linkat(AT_FDCWD, link, AT_FDCWD, draft->interim_path, AT_SYMLINK_FOLLOW) < 0)
        return false;
    draft->has_interim_name = rename(draft->interim_path, draft->path) < 0;
    return !draft->has_interim_name;
}

void draft_deinit(struct draft *draft)
{
    if (draft->file)
        fclose(draft->file);
    if (draft->has_interim_name)
        unlink(draft->interim_path);
    free(draft->path);
    free(draft->interim_path);
}
