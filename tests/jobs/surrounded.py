"""Jobs whose CPUs, collections and ends are known. Each takes commands from its input."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn


def spin() -> NoReturn:
    while True:
        pass


def work(seconds: float) -> None:
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass


def pinned() -> None:
    """Its main thread only waits, and its one busy thread goes to each CPU that it is told."""
    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    print("ready", flush=True)
    for line in sys.stdin:
        assert thread.native_id
        os.sched_setaffinity(thread.native_id, {int(line)})
        print("moved", flush=True)


def collecting() -> None:
    """Collects a known number of times, and tells for what share of its CPU time it did."""
    gc.disable()
    kept = [[n] for n in range(100_000)]
    spent = [0.0]

    def clock(phase: str, _: dict[str, int]) -> None:
        spent[0] += time.process_time() * (1 if phase == "stop" else -1)

    gc.callbacks.append(clock)
    print("ready", flush=True)
    rounds, began = int(input()), time.process_time()
    for _ in range(rounds):
        before = spent[0]
        for generation in (0, 0, 0, 1, 1, 2):
            gc.collect(generation)
        work(1.5 * (spent[0] - before))
    print(spent[0] / (time.process_time() - began), len(kept), flush=True)
    input()


def hoard() -> NoReturn:
    kept: list[bytes] = []
    while True:
        kept.append(b"x" * (1 << 20))


ENDS: dict[str, Callable[[], object]] = {
    "succeed": lambda: os._exit(0),
    "fail": lambda: os._exit(3),
    "terminate": lambda: os.kill(os.getpid(), signal.SIGTERM),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "hoard": hoard,
}


def parent() -> None:
    """Forks a child for each end that it is told, which comes to that end at SIGUSR1. No child is
    reaped, since older kernels would then forget its status."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
    print("ready", flush=True)
    for line in sys.stdin:
        child = os.fork()
        if not child:
            threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
            signal.sigwait({signal.SIGUSR1})
            ENDS[line.strip()]()
        print(child, flush=True)


def last() -> None:
    work(0.2)
    ENDS[sys.argv[2]]()


{"pinned": pinned, "collecting": collecting, "parent": parent, "last": last}[sys.argv[1]]()
