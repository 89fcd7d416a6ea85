"""What a profiler may leave behind: processes, BPF objects and breakpoints. Each is found by what
ties it to one round, so other agents may run on the machine meanwhile."""

import ctypes
import os
import platform
import re
from contextlib import suppress
from pathlib import Path

BPF_SYSTEM_CALL = {"x86_64": 321, "aarch64": 280}[platform.machine()]
GET_NEXT_ID = {"prog": 11, "map": 12, "btf": 23, "link": 31}

BpfObject = tuple[str, int]

libc = ctypes.CDLL(None, use_errno=True)


def processes_in(folder: Path) -> dict[int, list[str]]:
    """The arguments of each process that works in that folder."""
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.readlink(f"/proc/{name}/cwd") == str(folder):
                found[int(name)] = Path(f"/proc/{name}/cmdline").read_text().split("\0")
    return found


def objects_held_by(pid: int) -> set[BpfObject]:
    held: set[BpfObject] = set()
    with suppress(OSError):
        for fd in os.listdir(f"/proc/{pid}/fdinfo"):
            with suppress(OSError), open(f"/proc/{pid}/fdinfo/{fd}") as info:
                ids = re.findall(r"^(prog|map|btf|link)_id:\s+(\d+)", info.read(), re.MULTILINE)
                held.update((kind, int(number)) for kind, number in ids)
    return held


def exists(kind: str, number: int) -> bool:
    """Asks for the next id, since a descriptor would itself keep the object alive."""
    ids = (ctypes.c_uint32 * 2)(number - 1, 0)
    if libc.syscall(BPF_SYSTEM_CALL, GET_NEXT_ID[kind], ids, ctypes.sizeof(ids)) == 0:
        return bool(ids[1] == number)
    error = OSError(ctypes.get_errno(), "cannot list BPF objects")
    if isinstance(error, FileNotFoundError):
        return False
    raise error


def has_changed_code(pid: int, library: str) -> bool:
    """Whether the process and the file of a library whose name begins so differ. It does not if
    the process is gone, or has no such code."""
    pattern = rf"^(\w+)-(\w+) r-xp (\w+) .* (/.*/{re.escape(library)}[^/\n]*)$"
    with suppress(OSError), open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        if found := re.search(pattern, Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE):
            start, end, offset = (int(number, 16) for number in found.groups()[:3])
            code = os.pread(memory.fileno(), end - start, start)
            return any(a != b for a, b in zip(code, Path(found[4]).read_bytes()[offset:]))
    return False
