"""Threads that end without Python's knowledge, and others that take their pthread ids.

    python dead_threads.py LIBRARY [same_tids]

It says "ready" and waits for a line. Then it prints each heir's kind and thread id, as JSON, and
runs until killed. With `same_tids`, in a PID namespace, heirs get the kernel's ids of the dead too.
"""

import ctypes
import itertools
import json
import os
import sys
import threading
import time
from pathlib import Path

libc, library = ctypes.CDLL(None), ctypes.CDLL(sys.argv[1])
PAUSE = {"x86_64": "34", "aarch64": "73"}[os.uname().machine]  # the system call
fork_unannounced = ctypes.PyDLL(None).fork


def tids():
    return set(map(int, os.listdir("/proc/self/task")))


def doomed(has_begun, ending):
    has_begun.release()
    ending()


def start_doomed(ending):
    has_begun = threading.Semaphore(0)
    thread = threading.Thread(target=doomed, args=[has_begun, ending], name="doomed", daemon=True)
    thread.start()
    has_begun.acquire()
    libc.pthread_detach(ctypes.c_ulong(thread.ident))  # as Python has done itself, before 3.13
    return thread


def start_doomed_in_pause():
    thread = start_doomed(libc.pause)
    call = Path(f"/proc/self/task/{thread.native_id}/syscall")
    while call.read_text().split()[0] != PAUSE:
        time.sleep(0.01)
    return thread


def exit_later():
    may_exit.acquire()
    libc.pthread_exit(None)


def heir_in_python(ending):
    ending()


def spin():
    for _ in itertools.repeat(None):
        pass


def start_heir(kind, dead):
    while dead.native_id in tids():
        time.sleep(0.01)
    if "same_tids" in sys.argv:
        time.sleep(0.3)  # for the sources that poll to see it gone
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(dead.native_id - 1))
    before, ident = tids(), ctypes.c_ulong()
    if kind.startswith("python"):
        ending = spin if kind.endswith("running") else libc.pause
        thread = threading.Thread(target=heir_in_python, args=[ending], name="heir")
        thread.start()
        ident.value = thread.ident
    else:
        routine = library.work_forever if kind.endswith("running") else libc.pause
        libc.pthread_create(ctypes.byref(ident), None, routine, None)
    (tid,) = tids() - before
    assert ident.value == dead.ident and ("same_tids" not in sys.argv or tid == dead.native_id)
    return tid


may_exit = threading.Semaphore(0)
kinds = ["c running", "c waiting", "python running", "python waiting"]
exiting, cancelled = start_doomed(exit_later), [start_doomed_in_pause() for _ in kinds[1:]]
print("ready", flush=True)
input()

heirs = {}
theirs, ours = os.pipe()
if "same_tids" not in sys.argv:
    if fork_unannounced() == 0:  # its list keeps the states of all the parent's threads
        ident = ctypes.c_ulong()
        libc.pthread_create(ctypes.byref(ident), None, libc.pause, None)
        assert ident.value in [thread.ident for thread in (exiting, *cancelled)]
        os.write(ours, str(*tids() - {os.getpid()}).encode())
        libc.pause()
    heirs["c waiting after a fork"] = int(os.read(theirs, 20))
may_exit.release()
heirs[kinds[0]] = start_heir(kinds[0], exiting)
for kind, dead in zip(kinds[1:], cancelled):
    libc.pthread_cancel(ctypes.c_ulong(dead.ident))
    heirs[kind] = start_heir(kind, dead)
print(json.dumps(heirs), flush=True)
libc.pause()
