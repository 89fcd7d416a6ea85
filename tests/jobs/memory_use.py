"""Jobs whose memory does what their first argument names. A leak is paced by the clock, so that
its rate is RATE however fast the machine is."""

import mmap
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

MIB = 1 << 20
RATE = 16 * MIB
PAGE = mmap.PAGESIZE
LIFE = 30  # seconds for which a leak goes on


def paced(piece: int, rate: float = RATE) -> Iterator[int]:
    """Counts pieces of that size as they fall due."""
    began = time.monotonic()
    for index in range(int(LIFE * rate / piece)):
        time.sleep(max(0, began + index * piece / rate - time.monotonic()))
        yield index


def heap() -> None:
    kept = []
    for _ in paced(256 * 1024):
        kept += [b"x" * random.randrange(3900, 4200) for _ in range(64)]


def churn() -> None:
    while True:
        step = [b"x" * (4 * MIB) for _ in range(random.randrange(1, 12))]
        time.sleep(0.02)
        del step
        time.sleep(0.02)


def cache() -> None:
    """A file with holes fills the page cache as any other does."""
    with tempfile.TemporaryFile(dir=sys.argv[2]) as file:
        file.truncate(2 * LIFE * RATE)
        mapped = mmap.mmap(file.fileno(), LIFE * RATE, prot=mmap.PROT_READ)
        for index in paced(MIB):
            os.pread(file.fileno(), MIB, LIFE * RATE + index * MIB)
            sum(mapped[index * MIB : (index + 1) * MIB : PAGE])


def copies() -> None:
    """Two workers each write to half of what they have inherited."""
    data = mmap.mmap(-1, 256 * MIB, flags=mmap.MAP_PRIVATE)
    data.madvise(mmap.MADV_NOHUGEPAGE)
    for at in range(0, len(data), PAGE):
        data[at] = 1
    for worker in range(2):
        if os.fork() == 0:
            for index in paced(MIB // 4, RATE / 2):
                start = (worker * len(data) // 2 + index * MIB // 4) % len(data)
                for at in range(start, start + MIB // 4, PAGE):
                    data[at] = 2
            os._exit(0)
    print("ready", flush=True)
    os.wait()


def shm() -> None:
    with tempfile.TemporaryFile(dir="/dev/shm") as file:
        for _ in paced(MIB // 4):
            os.write(file.fileno(), bytes(MIB // 4))


JOBS: dict[str, Callable[[], None]] = {
    job.__name__: job for job in (heap, churn, cache, copies, shm)
}
if sys.argv[1] != "copies":
    print("ready", flush=True)
JOBS[sys.argv[1]]()
time.sleep(3600)
