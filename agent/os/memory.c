#include "agent/os/memory.h"

#include "agent/os/procfs.h"
#include "common/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool call_is_missing;

bool memory_is_read_from_files(void)
{
    return call_is_missing;
}

/* The file is opened each time, since it stays with the memory that it was opened on. */
static ssize_t gather_from_file(pid_t pid, const struct iovec *ranges, size_t count, uint8_t *out)
{
    AUTO_CLOSE int fd = procfs_open(pid, "mem", O_RDONLY);
    if (fd < 0) {
        errno = errno == ENOENT ? ESRCH : errno == EACCES ? EPERM : errno;
        return -1;
    }
    ssize_t done = 0;
    for (size_t i = 0; i < count; i++) {
        ssize_t size = pread(fd, out + done, ranges[i].iov_len, (off_t)ranges[i].iov_base);
        done += size > 0 ? size : 0;
        if (size != (ssize_t)ranges[i].iov_len)
            break;
    }
    errno = EFAULT;
    return done;
}

static ssize_t gather(pid_t pid, const struct iovec *ranges, size_t count, void *out, size_t size)
{
    ssize_t done = call_is_missing
                       ? -1
                       : process_vm_readv(pid, &(struct iovec){out, size}, 1, ranges, count, 0);
    call_is_missing |= done < 0 && errno == ENOSYS;
    return call_is_missing ? gather_from_file(pid, ranges, count, out) : done;
}

size_t memory_gather(pid_t pid, const struct iovec *ranges, size_t count, void *out, size_t size)
{
    ssize_t done = gather(pid, ranges, count, out, size);
    /* The first thread may have exited since the sample, and the news of that be yet to come. */
    if (done < 0 && errno == ESRCH) {
        pid_t live = procfs_live_thread(pid);
        errno = ESRCH;
        done = live == pid ? 0 : gather(live, ranges, count, out, size);
    }
    return done > 0 ? done : 0;
}

size_t memory_read_some(pid_t pid, uint64_t address, void *out, size_t size)
{
    return memory_gather(pid, &(struct iovec){(void *)address, size}, 1, out, size);
}

bool memory_read(pid_t pid, uint64_t address, void *out, size_t size)
{
    errno = EFAULT; /* for a short read */
    return memory_read_some(pid, address, out, size) == size;
}

uint64_t memory_word(pid_t pid, uint64_t address)
{
    uint64_t word;
    return memory_read(pid, address, &word, sizeof(word)) ? word : 0;
}
