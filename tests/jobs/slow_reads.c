/* Preloaded into the agent: each read of the job's memory holds it up, as losing its CPU would. */
#include <sys/syscall.h>
#include <unistd.h>

#define DELAY_US 20000

long process_vm_readv(long pid, void *ours, long our_count, void *theirs, long count, long flags);

long process_vm_readv(long pid, void *ours, long our_count, void *theirs, long count, long flags)
{
    usleep(DELAY_US);
    return syscall(SYS_process_vm_readv, pid, ours, our_count, theirs, count, flags);
}
