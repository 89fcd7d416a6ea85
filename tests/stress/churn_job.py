"""A job that never repeats itself: each round has new functions, and a new thread or child.

It keeps to one core. It says "ready", works from its first line of input until the input ends,
and then prints what it has made and its CPU time as JSON.
"""

import json
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

DEPTH = 4
ROUNDS_TO_A_FORK, ROUNDS_TO_AN_EXEC, ROUNDS_TO_A_THREAD = 20, 100, 3
WORK_SECONDS = 0.004


def steady_work() -> None:
    """The one function that lasts, under all the others."""
    until = time.thread_time() + WORK_SECONDS
    while time.thread_time() < until:
        sum(range(2000))


def new_functions(number: int) -> Callable[[], None]:
    """A chain of calls that ends in `steady_work`."""
    names = [f"made_{number}_{level}" for level in range(DEPTH)] + ["steady_work"]
    source = "".join(f"def {names[i]}():\n    {names[i + 1]}()\n" for i in range(DEPTH))
    scope: dict[str, Any] = {"steady_work": steady_work}
    exec(compile(source, f"made_{number}.py", "exec"), scope)
    first: Callable[[], None] = scope[names[0]]
    return first


def in_child(work: Callable[[], None]) -> None:
    child = os.fork()
    if not child:
        work()
        os._exit(0)
    os.waitpid(child, 0)


def in_thread(work: Callable[[], None]) -> None:
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("ready", flush=True)
    sys.stdin.readline()
    began = cpu_seconds()
    rounds = threads = children = 0
    while not select.select([sys.stdin], [], [], 0)[0]:
        rounds += 1
        work = new_functions(rounds)
        if rounds % ROUNDS_TO_AN_EXEC == 0:
            subprocess.run(
                [sys.executable, "-S", "-c", f"sum(range({10**5 + rounds}))"], check=True
            )
            children += 1
        if rounds % ROUNDS_TO_A_FORK == 0:
            in_child(work)
            children += 1
        elif rounds % ROUNDS_TO_A_THREAD == 0:
            in_thread(work)
            threads += 1
        else:
            work()
    made = {"functions": rounds * DEPTH, "threads": threads, "children": children}
    print(json.dumps({**made, "cpu_seconds": cpu_seconds() - began}), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
