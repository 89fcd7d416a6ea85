"""Python jobs of several threads or processes. Each says "ready", then runs until killed."""

import ctypes
import os
import sys
import threading
import time


def ready():
    print("ready", flush=True)


def hog():
    while True:
        sum(range(1000))


def starve():
    while True:
        time.sleep(0.0001)


def gil():
    threading.Thread(target=hog, name="hog").start()
    threading.Thread(target=starve, name="starved").start()
    ready()


def sleep_with_gil():
    ready()
    threading.Thread(target=starve, name="starved").start()
    ctypes.PyDLL(None).pause()


def brief_work():
    until = time.monotonic() + 0.05
    while time.monotonic() < until:
        sum(range(1000))


def respawn():
    """Each worker lives 50 ms, in a function that it makes itself and that bears its PID."""
    ready()
    while True:
        if not os.fork():
            exec(f"def worker_{os.getpid()}(): brief_work()\nworker_{os.getpid()}()")
            os._exit(0)
        os.wait()


def brief_threads():
    ready()
    while True:
        thread = threading.Thread(target=brief_work)
        thread.start()
        thread.join()
        brief_work()


def swap_and_wait():
    """Waits for a line within each of two libraries, which are alike and lie at one address."""
    import _ctypes

    wait = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: input() and None)
    ready()
    for name in ("libfirst.so", "libsecond.so"):
        library = ctypes.CDLL(f"{os.environ['LIBRARIES']}/{name}")
        library.call_back(wait, 0)
        _ctypes.dlclose(library._handle)


def exec_in_thread():
    def replace():
        input()
        os.execl(f"{os.environ['LIBRARIES']}/waits", "waits", "crowd", "0")

    threading.Thread(target=replace).start()
    ready()
    hog()


globals()[sys.argv[1]]()
