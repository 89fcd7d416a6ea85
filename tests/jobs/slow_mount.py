"""slow_mount.py FOLDER COMMAND...: mounts a slow FUSE file system there, and becomes the command.

Run it as root in a mount namespace of its own. Every name exists, as a file if it has a dot and
else as a folder. Reading takes 3 ms. No answer ever comes for a look-up of "lost.*", nor for
reading, writing or syncing "hung.*", nor, from then on, for a stat of that file."""

import ctypes
import os
import stat
import struct
import sys
import time

LOOKUP, FORGET, GETATTR, OPEN, READ, WRITE, FSYNC, INIT, INTERRUPT = 1, 2, 3, 14, 15, 16, 20, 26, 36
BATCH_FORGET, ENOSYS, DIRECT_IO, PARALLEL_DIROPS = 42, 38, 1, 1 << 18
SIZE, HOUR = 1 << 20, 3600


def attributes(node: int, name: bytes) -> bytes:
    mode = stat.S_IFREG | 0o666 if b"." in name else stat.S_IFDIR | 0o777
    return struct.pack("6Q10I", node, SIZE, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


class Server:
    def __init__(self) -> None:
        self.names = [b"", b""]
        self.hung: set[int] = set()

    def answer(self, operation: int, node: int, body: bytes) -> bytes | int | None:
        """An error's number, or the reply, or None for no reply."""
        name = self.names[node]
        if operation in (READ, WRITE, FSYNC) and name.startswith(b"hung."):
            self.hung.add(node)
        if node in self.hung and operation in (READ, WRITE, FSYNC, GETATTR):
            return None
        if operation in (FORGET, BATCH_FORGET, INTERRUPT):
            return None
        if operation == LOOKUP and not body.startswith(b"lost."):
            self.names.append(body)
            new = len(self.names) - 1
            return struct.pack("4Q2I", new, 0, HOUR, 0, 0, 0) + attributes(new, body)
        if operation == READ:
            time.sleep(0.003)
        replies = {
            INIT: struct.pack("4I2HI", 7, 31, 0, PARALLEL_DIROPS, 64, 48, 4096) + bytes(40),
            LOOKUP: None,
            GETATTR: bytes(16) + attributes(node, name),
            OPEN: struct.pack("Q2I", 0, 0 if name.endswith(b".mapped\0") else DIRECT_IO, 0),
            READ: b"x",
        }
        return replies.get(operation, ENOSYS)

    def serve(self, device: int) -> None:
        while request := os.read(device, SIZE):
            _, operation, unique, node = struct.unpack_from("2I2Q", request)
            reply = self.answer(operation, node, request[40:])
            if reply is not None:
                error, data = (reply, b"") if isinstance(reply, int) else (0, reply)
                os.write(device, struct.pack("IiQ", 16 + len(data), -error, unique) + data)


def main() -> None:
    folder, *command = sys.argv[1:]
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(b"slow", folder.encode(), b"fuse.slow", 0, options.encode()):
        raise OSError(ctypes.get_errno(), "cannot mount")
    if not os.fork():
        os.closerange(0, 3)
        Server().serve(device)
    os.execvp(command[0], command)


main()
