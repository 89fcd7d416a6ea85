/* The other end of a Unix socket, which /proc does not tell. The kernel's sock_diag does, as it
 * tells `ss`, but only within one network namespace. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The peer's inode, for a socket of that thread. Zero if it has none, or if the thread is in
 * another network namespace and we lack CAP_SYS_ADMIN. */
uint64_t unix_socket_peer(pid_t tid, uint64_t inode);
