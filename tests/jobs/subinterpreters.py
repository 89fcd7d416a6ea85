"""Threads that run in subinterpreters. Each says "ready" when it has got there, and stays.

    python subinterpreters.py ENDING THREAD...

Each thread's frames are those that test_thread_states.py lists, and end in ENDING: `spin` or
`doze`. With `churn` in their place, it runs code in one new interpreter after another.
"""

import itertools
import os
import sys
import threading

PRELUDE = """
import itertools, os, sys, threading, time
if sys.version_info >= (3, 13):
    import _interpreters as interpreters
else:
    import _xxsubinterpreters as interpreters

def create():
    # From 3.12 it has a GIL of its own. Before that, an isolated one may start no threads.
    is_optional = (3, 9) <= sys.version_info < (3, 12)
    return interpreters.create(**({"isolated": False} if is_optional else {}))

def spin():
    os.write(1, b"ready\\n")
    while True:
        for _ in itertools.repeat(None, 500_000): pass
        if sys.version_info < (3, 12):  # whose interpreters cannot ask each other for the GIL
            time.sleep(0.001)

def doze():
    os.write(1, b"ready\\n")
    time.sleep(1000)
"""
exec(PRELUDE, scope := {})
interpreters, create = scope["interpreters"], scope["create"]
ENDING, *THREADS = sys.argv[1:]


def calling(name, call):
    return f"{PRELUDE}\ndef {name}(): {call}\n{name}()"


def direct():
    interpreters.run_string(create(), calling("in_direct", f"{ENDING}()"))


def nested():
    """The inner interpreter is the older, so the order of the list is not that of the calls."""
    older, newer = create(), create()
    inner = calling("in_older", f"{ENDING}()")
    interpreters.run_string(
        newer, calling("in_newer", f"interpreters.run_string({int(older)}, {inner!r})")
    )


def lender():
    """Up to 3.12 the borrower runs in a state that bears this thread's id."""
    threading.Thread(target=borrower, args=[create()]).start()
    scope[ENDING]()


def borrower(interpreter):
    interpreters.run_string(interpreter, calling("in_borrowed", f"{ENDING}()"))


def host():
    """Starts two threads that live only in the subinterpreter, and share its GIL."""
    script = f"""{PRELUDE}
def resident(): {ENDING}()
for _ in range(2): threading.Thread(target=resident, name="resident").start()
time.sleep(1000)"""
    interpreters.run_string(create(), script)


def churn():
    """The code of each interpreter is apt to get the address and version of the last one's."""
    os.write(1, b"ready\n")
    for number in itertools.count():
        script = f"def callee_{number}():\n for _ in range(2_000_000): pass\ncallee_{number}()"
        interpreter = create()
        interpreters.run_string(interpreter, script)
        interpreters.destroy(interpreter)


if ENDING == "churn":
    churn()
for name in THREADS[1:]:
    threading.Thread(target=globals()[name]).start()
globals()[THREADS[0]]()
