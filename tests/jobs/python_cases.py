"""Python stacks that are known by construction. Each case says "ready", then runs until killed.

    python python_cases.py CASE [ARGUMENT...]

Tests find a line by the `# @name` mark on it.
"""

import ctypes
import functools
import itertools
import mmap
import sys
import threading


def ready():
    print("ready", flush=True)


def spin(turns=None):
    if turns is None:
        ready()
    turns = itertools.repeat(None) if turns is None else range(turns)
    # fmt: off
    for _ in turns: pass  # @spin  # noqa: E701
    # fmt: on


def decorated(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)  # @wrapper

    return wrapper


class Model:
    class Layer:
        def __init__(self):
            def inner():
                spin(20_000)  # @inner

            inner()  # @init

    @staticmethod
    def batches():
        yield Model.Layer()  # @batches

    @decorated
    def forward(self):
        for _ in self.batches():  # @forward
            pass


def known():
    ready()
    while True:
        Model().forward()  # @known


def descend(depth):
    if depth > 1:
        descend(depth - 1)
    spin()


def recurse(depth):
    sys.setrecursionlimit(100_000)
    descend(int(depth))


def sandwich(library, layers):
    """Python calls C calls Python; `even` and `odd` take turns, and each calls `through_c`."""
    sys.setrecursionlimit(100_000)
    call_back = ctypes.PyDLL(library).call_back
    callback = ctypes.PYFUNCTYPE(None, ctypes.c_int)

    def through_c(function, left):
        call_back(callback(function), left - 1) if left else spin()

    def even(left):
        through_c(odd, left)

    def odd(left):
        through_c(even, left)

    even(int(layers))


def catcher():
    while True:
        try:
            yield
        except KeyError:
            spin(20_000)


def delegator():
    yield from catcher()


def throw():
    generator = delegator()
    next(generator)
    ready()
    while True:
        generator.throw(KeyError)


def churn(turns=3000):
    """Short-lived methods. The name of each one's class, file and callee agree in their number."""
    callees = {}
    for number in range(7):
        exec(f"def callee_{number}(): spin({turns})", globals(), callees)
    ready()
    for count in itertools.count():
        number = count % 7
        scope = {"callee": callees[f"callee_{number}"]}
        exec(
            compile(f"class Made{number}:\n def run(): callee()", f"<made{number}>", "exec"), scope
        )
        scope.pop(f"Made{number}").run()
        scope.clear()


def replaced():
    """The same, but each lives long enough to be taken for a lasting one."""
    churn(3_000_000)


def brief():
    pass


def left():
    for _ in range(3):
        brief()  # @left


def right():
    for _ in range(3):
        int()  # noqa: UP018


def flicker():
    """Calls that are over sooner than anyone can read them twice."""
    ready()
    while True:
        left()  # @to_left
        right()  # @to_right


def two_libraries():
    """Each function is seen only with its own library's frames below it."""
    import hashlib
    import zlib

    def compress(data):
        zlib.crc32(data)

    def digest(data):
        hashlib.sha256(data)

    ready()
    for size in itertools.cycle([3000, 30_000, 3_000_000]):
        data = bytes(size)
        for _ in range(3_000_000 // size):
            compress(data)
            digest(data)


def kernel_and_user():
    """Answers SIGUSR1 with the CPU seconds of each half."""
    import signal
    import time

    def in_kernel():
        zeros.readinto(room)

    def in_user():
        spin(200_000)

    taken, room = {in_kernel: 0, in_user: 0}, bytearray(32 << 20)
    signal.signal(signal.SIGUSR1, lambda *_: print(*taken.values(), flush=True))
    with open("/dev/zero", "rb", buffering=0) as zeros:
        ready()
        for half in itertools.cycle(taken):
            began = time.thread_time()
            half()
            taken[half] += time.thread_time() - began


def names(*wanted):
    functions = [spin]
    for name in wanted:
        scope = {"callee": functions[-1]}
        exec("def function(): callee()", scope)
        code = scope["function"].__code__
        scope["function"].__code__ = code.replace(co_name=name, co_qualname=name, co_filename=name)
        functions.append(scope["function"])
    functions[-1]()


def crowd(count):
    """The first thread's state is the last in the interpreter's list."""
    never = threading.Event()
    for _ in range(int(count)):
        threading.Thread(target=never.wait, daemon=True).start()
    spin()


def wrapped():
    def traced(cls):
        original = cls.__init__

        @functools.wraps(original)
        def __init__(self):
            original(self)

        cls.__init__ = __init__

    traced(NeverUsed)
    traced(Used)
    Used()


class NeverUsed:
    def __init__(self):
        pass


class Used:
    def __init__(self):
        spin()


async def inner_task(sleep):
    while True:
        spin(50_000)  # @task
        await sleep(0)


async def outer_task(sleep):
    ready()
    await inner_task(sleep)  # @await


def coroutines():
    import asyncio  # here, since it takes longer than all the rest of a case's start

    asyncio.run(outer_task(asyncio.sleep))


class Stuck(threading.Thread):
    def __init__(self, name):
        self.lock = threading.Lock()
        self.lock.acquire()
        super().__init__(name=name)

    def run(self):
        self.lock.acquire()  # @stuck


def stuck():
    threads = [Stuck(name) for name in ("plain", "with a dict", "précis, and longer than 15 bytes")]
    vars(threads[1])
    for thread in threads:
        thread.start()
    ready()


def mapped_twice():
    """Maps the interpreter's file again, as code, at a lower address."""
    with open("/proc/self/maps") as maps:
        line = [
            line.split() for line in maps if " r-xp " in line and "python3" in line.split("/")[-1]
        ][-1]
    with open(line[-1], "rb") as file:
        again = mmap.mmap(
            file.fileno(), 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC, offset=int(line[2], 16)
        )
    with again:
        known()


def leaderless():
    ready()
    input()
    threading.Thread(target=known).start()
    ctypes.CDLL(None).syscall(60, 0)  # exit, of this thread alone


globals()[sys.argv[1]](*sys.argv[2:])  # @module
