"""Keeps memory at one line, beside a line that allocates more and frees it again.

    leaks.py KIND SIZE [CHURN_SIZE [CHURN_FACTOR]]

Each step keeps SIZE bytes, and churns CHURN_FACTOR (40) times as much in pieces of CHURN_SIZE.
Steps go by the clock, so on a machine that keeps up the job grows by $RATE bytes a second.
"""

import collections
import functools
import itertools
import operator
import os
import sys
import time
from collections.abc import Callable
from typing import Any

RATE = int(os.environ.get("RATE", 2 << 20))
KIND, SIZE = sys.argv[1], int(sys.argv[2])
CHURN_SIZE = int(sys.argv[3]) if len(sys.argv) > 3 else 0
CHURN_FACTOR = int(sys.argv[4]) if len(sys.argv) > 4 else 40
SECONDS = 75


def maker(size: int) -> Callable[[], Any]:
    """What it returns has no Python frame, so the line that calls it is the one that allocates."""
    if KIND == "tensors":
        import torch

        return functools.partial(torch.ones, size // 4)
    if KIND == "objects":
        return functools.partial(list, range(1000, 1000 + size // 40))
    if KIND == "reads":
        return functools.partial(os.read, os.open("/dev/zero", os.O_RDONLY), size)
    return functools.partial(operator.mul, b"x", size)


def run(inherited: list[str]) -> None:
    kept: collections.deque[Any] = collections.deque()
    queue: collections.deque[Any] = collections.deque(maxlen=5 * RATE // SIZE)
    make, churn, log = maker(SIZE), maker(CHURN_SIZE), bytearray()
    unread, owed, began = iter(inherited), 0, time.monotonic()
    print("ready", os.getpid(), sep="\n", flush=True)
    for step in range(SECONDS * RATE // SIZE):
        owed += CHURN_FACTOR * SIZE
        while CHURN_SIZE and owed >= CHURN_SIZE:
            churn()  # @churns
            owed -= CHURN_SIZE
        if KIND == "inherited":
            sum(map(len, itertools.islice(unread, SIZE // 256)))  # @inherited
        elif KIND == "appends":
            log += make()  # @appends
        elif KIND == "queue":
            queue.append(make())  # @passes, for five seconds
            kept.extend(range(1000, 1000 + SIZE // 40))  # @queue
        elif KIND != "nothing":
            kept.append(make())  # @keeps
        time.sleep(max(0, began + step * SIZE / RATE - time.monotonic()))


if KIND != "inherited":
    run([])
else:
    texts = [f"{i:200}" for i in range(SECONDS * RATE // 256)]
    if os.fork():
        os.wait()
    else:
        run(texts)
