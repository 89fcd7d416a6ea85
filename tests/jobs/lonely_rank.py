"""The first of two ranks, whose partner never comes. It has a network namespace of its own, since
the store listens on every address there is."""

import ctypes
import fcntl
import os
import socket
import struct

import torch.distributed

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1

if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
    raise OSError(os.strerror(ctypes.get_errno()))
with socket.socket() as control:
    fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
print("ready", flush=True)
torch.distributed.init_process_group("gloo", "tcp://127.0.0.1:29500", rank=0, world_size=2)
