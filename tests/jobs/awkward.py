"""Computes and sleeps under the names that it is given, in two threads, until it is killed.

python awkward.py PROCESS THREAD FUNCTION...
"""

import ctypes
import sys
import threading
import time

PR_SET_NAME = 15


def compute():
    for _ in range(100_000):  # @compute
        pass


def rest():
    time.sleep(0.01)


def under(name, callee):
    def function():
        callee()

    code = function.__code__
    function.__code__ = code.replace(co_name=name, co_qualname=name, co_filename=f"{name}.py")
    return function


def repeat(*functions):
    while True:
        for function in functions:
            function()


def main(process, thread, *names):
    ctypes.CDLL(None).prctl(PR_SET_NAME, process.encode())
    work = compute
    for name in names:
        work = under(name, work)
    threading.Thread(name=thread, target=repeat, args=(under(names[0], rest), compute)).start()
    print("ready", flush=True)
    repeat(work, work, rest)


main(*sys.argv[1:])
