/* The folder that holds the targets' files, and the wrappers that keep the parsers inside it. */
#include "tests/fuzz/fuzz.h"

#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static char folder[] = "/dev/shm/profagent-fuzz-XXXXXX";
static bool is_confined;
static struct span memory;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void fuzz_set_up(void)
{
    require(mkdtemp(folder) && setlocale(LC_CTYPE, "C.UTF-8"));
    atexit(remove_folder);
    require(mkdir(scratch_path("root"), 0700) == 0 && mkdir(scratch_path("root/tmp"), 0700) == 0);
    setenv("PROF_DIR", folder, 1);
    unsetenv("DEBUGINFOD_URLS");
}

const char *scratch_path(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    return path;
}

const char *scratch_write(const char *name, struct span bytes)
{
    const char *path = scratch_path(name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    require(!bytes.size || write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size);
    require(ftruncate(fd, (off_t)bytes.size) == 0);
    return path;
}

struct buffer file_read(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    require(fd >= 0);
    struct buffer bytes = {0};
    char some[4096];
    for (ssize_t size; (size = read(fd, some, sizeof(some))) > 0;)
        buffer_add(&bytes, some, size);
    return bytes;
}

void scratch_confine(bool is_on)
{
    is_confined = is_on;
}

void scratch_set_memory(struct span image)
{
    memory = image;
}

static const char *redirected(const char *path)
{
    return is_confined && text_starts_with(path, "/proc/") && isdigit((unsigned char)path[6])
               ? scratch_path(text_basename(path))
               : path;
}

/* The linker's --wrap gives these their names. */
// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_open(const char *path, int flags, ...), __wrap_open(const char *path, int flags, ...);
FILE *__real_fopen(const char *path, const char *mode), *__wrap_fopen(const char *, const char *);
int __real_file_open_regular(int, const char *, int);
int __wrap_file_open_regular(int directory, const char *path, int flags);
__typeof__(process_vm_readv) __wrap_process_vm_readv;
__typeof__(clock_gettime) __real_clock_gettime, __wrap_clock_gettime;

int __wrap_open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return __real_open(redirected(path), flags, mode);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    return __real_fopen(redirected(path), mode);
}

int __wrap_file_open_regular(int directory, const char *path, int flags)
{
    path = redirected(path);
    if (!is_confined || (text_starts_with(path, folder) && !strstr(path, "..")))
        return __real_file_open_regular(directory, path, flags);
    errno = ENOENT;
    return -1;
}

/* Work costs nothing, or the agent would refuse most of it to a process that asks for so much. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    *time = (struct timespec){0};
    return clock == CLOCK_THREAD_CPUTIME_ID ? 0 : __real_clock_gettime(clock, time);
}

/* Like the kernel, it stops at the first range that is not all there. */
ssize_t __wrap_process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                                const struct iovec *ranges, unsigned long count,
                                unsigned long flags)
{
    require(pid == NO_PID && local_count == 1 && !flags);
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t place = (uintptr_t)ranges[i].iov_base - MEMORY_START;
        size_t wanted = ranges[i].iov_len, mapped = place < IMAGE_MAX ? IMAGE_MAX - place : 0;
        size_t size = wanted < mapped ? wanted : mapped;
        require(wanted <= local->iov_len - done);
        uint8_t *out = memset((uint8_t *)local->iov_base + done, 0, size);
        if (place < memory.size)
            memcpy(out, memory.data + place,
                   size < memory.size - place ? size : memory.size - place);
        done += size;
        if (size < wanted) {
            errno = EFAULT;
            return done ? (ssize_t)done : -1;
        }
    }
    return (ssize_t)done;
}
// NOLINTEND(bugprone-reserved-identifier)
