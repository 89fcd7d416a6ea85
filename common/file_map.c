#include "common/file_map.h"

#include "common/alloc.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* For the signal handler, which only ever interrupts a reader of one of them. That thread then
 * holds no lock, so the handler may wait for it. */
static ARRAY(struct span) mappings;
static bool is_locked;

static void lock(void)
{
    while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
        sched_yield();
}

static void unlock(void)
{
    __atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

static bool map_zeros(const void *start, size_t size, int flags)
{
    return mmap((void *)start, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE | flags, -1,
                0) != MAP_FAILED;
}

/* All that follows goes at once: a page at a time, we could run out of mappings. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    const uint8_t *page = (uint8_t *)info->si_addr - (uintptr_t)info->si_addr % getpagesize();
    size_t rest = 0;
    lock();
    array_each (mapping, &mappings)
        if ((uintptr_t)page - (uintptr_t)mapping->data < mapping->size)
            rest = mapping->data + mapping->size - page;
    unlock();
    if (rest && (map_zeros(page, rest, 0) || map_zeros(page, getpagesize(), 0)))
        return;
    signal(number, SIG_DFL);
    raise(number);
}

static struct span map_guarded(int fd, size_t size, int protection)
{
    void *data = mmap(NULL, size + getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return (struct span){0};
    if (mmap(data, size, protection, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
        munmap(data, size + getpagesize());
        return (struct span){0};
    }
    lock();
    if (!mappings.count)
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  NULL);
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

/* To copy from the mapping would first have the kernel map its pages, and many around them. */
bool file_map_freeze(struct span mapping, int fd, struct span part)
{
    if (!part.size)
        return true;
    size_t skew = (uintptr_t)part.data % getpagesize();
    size_t size = (skew + part.size + getpagesize() - 1) / getpagesize() * getpagesize();
    uint8_t *start = (uint8_t *)part.data - skew;
    return map_zeros(start, size, MAP_POPULATE) &&
           pread(fd, start, size, start - mapping.data) >= 0;
}

void file_unmap(struct span mapping)
{
    lock();
    array_each (known, &mappings) {
        if (known->data == mapping.data) {
            *known = mappings.items[--mappings.count];
            munmap((void *)mapping.data, mapping.size + getpagesize());
            break;
        }
    }
    unlock();
}
