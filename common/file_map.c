#include "common/file_map.h"

#include "common/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* For the signal handler, which only ever interrupts a reader of one of them. That thread then
 * holds no lock, so the handler may wait for it. */
static ARRAY(struct span) mappings;
static bool is_locked;
static size_t page_size;

static void lock(void)
{
    while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
        sched_yield();
}

static void unlock(void)
{
    __atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    bool inside = false;
    lock();
    array_each (mapping, &mappings)
        inside |= (uintptr_t)info->si_addr - (uintptr_t)mapping->data < mapping->size;
    unlock();
    if (inside && mmap(page, page_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

static struct span map_guarded(int fd, size_t size, int protection)
{
    void *data = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return (struct span){0};
    lock();
    if (!mappings.count) {
        page_size = sysconf(_SC_PAGESIZE);
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  NULL);
    }
    struct span mapping = {data, size};
    array_push(&mappings, mapping);
    unlock();
    return mapping;
}

struct span file_map(int fd, size_t size)
{
    return map_guarded(fd, size, PROT_READ);
}

struct span file_map_writable(int fd, size_t size)
{
    return map_guarded(fd, size, PROT_READ | PROT_WRITE);
}

void file_unmap(struct span mapping)
{
    lock();
    array_each (known, &mappings) {
        if (known->data == mapping.data) {
            *known = mappings.items[--mappings.count];
            munmap((void *)mapping.data, mapping.size);
            break;
        }
    }
    unlock();
}

int file_open_regular(int directory, const char *path, int flags)
{
    AUTO_CLOSE int handle = openat(directory, path, O_PATH | O_CLOEXEC | (flags & O_NOFOLLOW));
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    char link[32];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
    return open(link, O_CLOEXEC | O_NONBLOCK | (flags & ~O_NOFOLLOW));
}
