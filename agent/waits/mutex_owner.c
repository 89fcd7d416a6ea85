#include "agent/waits/mutex_owner.h"

#include "agent/os/memory.h"

#include <linux/futex.h>
#include <pthread.h>

#define CONTENDED 2
#define PID_LIMIT (1 << 22)
#define TYPE_BITS 3
#define ELISION_BITS 0x300

/* The start of glibc's, on both processors. */
struct mutex {
    uint32_t lock, count, owner, users, kind, spins;
    uint64_t robust_list[2];
};

struct mutex_owner mutex_owner_read(pid_t tid, const uint64_t *arguments)
{
    int command = (int)arguments[1] & FUTEX_CMD_MASK;
    bool is_private = arguments[1] & FUTEX_PRIVATE_FLAG;
    bool may_be_mutex = (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && is_private &&
                        (uint32_t)arguments[2] == CONTENDED;
    struct mutex mutex;
    if (!may_be_mutex || !memory_read(tid, arguments[0], &mutex, sizeof(mutex)))
        return (struct mutex_owner){0};
    bool is_recursive = (mutex.kind & TYPE_BITS) == PTHREAD_MUTEX_RECURSIVE;
    bool is_mutex = mutex.lock == CONTENDED && is_recursive == (mutex.count != 0) &&
                    mutex.owner < PID_LIMIT && mutex.users && mutex.users < PID_LIMIT &&
                    !(mutex.kind & ~(TYPE_BITS | ELISION_BITS)) && !mutex.robust_list[0] &&
                    !mutex.robust_list[1];
    /* Condition variables and semaphores wait with a bit set, as only a lock with a timeout does.
     */
    return (struct mutex_owner){is_mutex ? (pid_t)mutex.owner : 0,
                                command == FUTEX_WAIT && mutex.users == 1 && !mutex.spins};
}
