"""Jobs that are hard on the sources without BPF. Each says "ready", then runs until killed."""

import ctypes
import hashlib
import os
import queue
import resource
import signal
import sys
import threading
import time


def ready():
    print("ready", flush=True)


def count_for_each_line(work):
    """For each line of input, a number of seconds, prints how often the work was done in them.

    For the line "compute", it computes alone for a while."""
    ready()
    for line in sys.stdin:
        if line == "compute\n":
            burn(0.4)
            print(0, flush=True)
            continue
        count, until = 0, time.monotonic() + float(line)
        while time.monotonic() < until:
            work()
            count += 1
        print(count, flush=True)


def start_partner():
    """Returns a function that hands an item to another thread, and waits to get it back."""
    there, back = queue.SimpleQueue(), queue.SimpleQueue()

    def answer():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGUSR2])
        while True:
            back.put(there.get())

    def hand_over():
        there.put(None)
        back.get()

    threading.Thread(target=answer, daemon=True).start()
    return hand_over


def hand_off():
    count_for_each_line(start_partner())


def readers():
    """Eight threads read files ahead for the main one."""
    contents = queue.Queue(2)

    def read_files():
        while True:
            with open(os.__file__, "rb") as file:
                contents.put(file.read())

    for _ in range(8):
        threading.Thread(target=read_files, daemon=True).start()
    count_for_each_line(contents.get)


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        hashlib.sha256(bytes(2000)).digest()


def computing():
    burn(0.02)


def moods():
    """Computes. From each SIGUSR2 to the next, it hands items over in between.

    Answers SIGUSR1 with its main thread's CPU seconds in each of the two."""
    hand_over, taken, hands_over = start_partner(), [0, 0], []
    signal.signal(signal.SIGUSR1, lambda *_: print(*taken, flush=True))
    signal.signal(
        signal.SIGUSR2, lambda *_: hands_over.pop() if hands_over else hands_over.append(1)
    )
    ready()
    while True:
        began = time.thread_time()
        computing()
        between = time.thread_time()
        while hands_over and time.thread_time() < between + 0.02:
            for _ in range(50):
                hand_over()
        taken[0] += between - began
        taken[1] += time.thread_time() - between


def in_thread(seconds):
    thread = threading.Thread(target=burn, args=[seconds])
    thread.start()
    thread.join()


def in_child(seconds):
    if not os.fork():
        burn(seconds)
        os._exit(0)
    os.wait()


def in_grandchild(seconds):
    if not os.fork():
        in_child(seconds)
        os._exit(0)
    os.wait()


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def own_part(seconds):
    burn(seconds)


def delegate(where, lifetime):
    """For each line of input, that many CPU seconds of work: a fifth of it here, and the rest in
    threads or children that live so long. Prints its own part, and all the CPU time."""
    ready()
    for line in sys.stdin:
        began, own = cpu_seconds(), 0
        while cpu_seconds() < began + float(line):
            own -= time.thread_time()
            own_part(float(lifetime) / 4)
            own += time.thread_time()
            globals()[where](float(lifetime))
        print(own, cpu_seconds() - began, flush=True)


def reap_later():
    """One child has ended by now. At a line of input it ends another, and reaps both."""
    ours, theirs = os.pipe()
    children = []
    for waits in (False, True):
        children.append(os.fork())
        if not children[-1]:
            burn(0.25)
            os.write(theirs, b".")
            if waits:
                signal.pause()
            os._exit(0)
        os.read(ours, 1)
    ready()
    input()
    os.kill(children[1], signal.SIGKILL)
    print(*(os.wait() for _ in children), flush=True)
    input()


def calls_back(library):
    def in_python(_):
        time.sleep(0.01)

    callback = ctypes.CFUNCTYPE(None, ctypes.c_int)(in_python)
    start = ctypes.CDLL(library).call_back_after_input
    ctypes.CDLL(None).pthread_create(ctypes.byref(ctypes.c_ulong()), None, start, callback)
    ready()
    signal.pause()


def swaps(*libraries):
    """At a line of input, naps for a second within each library. They lie at one address."""
    import _ctypes

    def nap(_):
        for _ in range(50):
            time.sleep(0.02)

    library = ctypes.CDLL(libraries[0])
    ready()
    input()
    for path in libraries:
        _ctypes.dlclose(library._handle)
        library = ctypes.CDLL(path)
        library.call_back(ctypes.CFUNCTYPE(None, ctypes.c_int)(nap), 0)


def daemon():
    """At a line of input, starts a daemon and prints its PID. That ends with the input."""
    ready()
    input()
    if not os.fork():
        os.setsid()
        if os.fork():
            os._exit(0)
        print(os.getpid(), flush=True)
    sys.stdin.read()


globals()[sys.argv[1]](*sys.argv[2:])
