"""torchrun, in a new network namespace whose loopback interface is still down."""

import fcntl
import socket
import struct

from torch.distributed.run import main

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

with socket.socket() as control:
    fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
main()
