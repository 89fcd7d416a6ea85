/* Reads another process's memory, without stopping it. `pid` may be that of any of its threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* All of it or nothing. Fails with errno set. */
bool memory_read(pid_t pid, uint64_t address, void *out, size_t size);
/* As much as there is. Returns how much that was. */
size_t memory_read_some(pid_t pid, uint64_t address, void *out, size_t size);
/* The same for ranges of `size` bytes in all, which it puts end to end. */
size_t memory_gather(pid_t pid, const struct iovec *ranges, size_t count, void *out, size_t size);
/* Zero when it cannot be read. */
uint64_t memory_word(pid_t pid, uint64_t address);

/* True once process_vm_readv has proved to be missing, as in older versions of gVisor. */
bool memory_is_read_from_files(void);
