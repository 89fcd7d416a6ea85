"""Python stacks that are known by construction. Each case says "ready", then runs until killed.

    python python_cases.py CASE [ARGUMENT...]

Tests find a line by the `# @name` mark on it.
"""

import ctypes
import functools
import itertools
import sys
import threading


def ready():
    print("ready", flush=True)


def spin(turns=None):
    if turns is None:
        ready()
    for _ in itertools.repeat(None) if turns is None else range(turns):
        pass  # @spin  # noqa: E701 # fmt: skip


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


def churn():
    """Short-lived methods. The name of each one's class, file and callee agree in their number."""
    callees = {}
    for number in range(7):
        exec(f"def callee_{number}(): spin(3000)", globals(), callees)
    ready()
    for count in itertools.count():
        number = count % 7
        scope = {"callee": callees[f"callee_{number}"]}
        exec(
            compile(f"class Made{number}:\n def run(): callee()", f"<made{number}>", "exec"), scope
        )
        scope.pop(f"Made{number}").run()
        scope.clear()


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


globals()[sys.argv[1]](*sys.argv[2:])  # @module
