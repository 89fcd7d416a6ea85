"""Threads whose variables are known by construction. Each takes its function's name."""
# ruff: noqa: F841

import collections
import ctypes
import sys
import threading
import time

SECRET = "".join(["hunter", "2", "hush"])  # in no constant, so that only a variable has it
EPOCHS = 90
GROWING = []
forever = threading.Event()


class Model:
    pass


def simple(shard, *rest, rate=0.001, **options):
    captured, shared = "in a cell", -7

    def inner(argument):
        nothing, yes, no, zero = None, True, False, 0
        large, lowest, huge = 2**62 + 3, -(2**63) + 1, 10**40
        wide, control, long = "żółć ✓", "a\x1b[2J\nb", "ab " * 5000
        items, table, raw = [1, 2, 3], dict.fromkeys(range(12)), bytes(4096)
        group, queue, model = {1, 2}, collections.deque("abcd"), Model()
        deleted = 1
        del deleted
        forever.wait()
        late = (captured, shared, shard, lambda: argument)

    inner(0.1 + 0.2)


def secrets():
    password, apiKey, HF_TOKEN, db_dsn = SECRET, SECRET, SECRET, SECRET.encode()
    pin, keys, max_tokens = 987654321, SECRET, SECRET
    num_tokens, tokens, tokenizer = 4096, [1, 2], Model()
    url = f"postgres://ada:{SECRET}@db:5432/runs"
    signed = f"https://store/shard-17.tar?sig={SECRET}"
    command = f"fetch --token {SECRET}"
    forever.wait()


def overwritten(offset, word):
    victim = [1, 2, 3]
    ctypes.c_uint64.from_address(id(victim) + offset).value = word
    return victim


def broken():
    header = object.__basicsize__
    typeless, endless = overwritten(header - 8, 8), overwritten(header, 2**62)
    cycle, vast, sound = [], bytes(2**25), 5
    cycle.append(cycle)
    forever.wait()


def worker(number):
    forever.wait()


def deep(level):
    deep(level + 1) if level < 99 else forever.wait()


def stream(batch):
    forever.wait()
    yield


def consume():
    for _ in stream(8):
        pass


def spins(shard):
    turns = 1000
    while True:
        turns += 1


def polls(path):
    attempts = 0
    while True:
        attempts += 1
        time.sleep(0.02)


def follows():
    """Waits at one line with another value each time, as the test asks."""
    for line in sys.stdin:
        word = line.strip()
        GROWING.append(word)


def start(function, *arguments, **options):
    threading.Thread(
        target=function, args=arguments, kwargs=options, name=function.__name__
    ).start()


if sys.argv[1] == "still":
    import gc

    gc.disable()  # it would trip over the broken lists
    start(simple, 17, "a", "b", verbose=1)
    start(secrets)
    start(broken)
    start(deep, 0)
    start(consume)
    for number in (1, 1, 2):
        start(worker, number)
    while len(forever._cond._waiters) < 8:
        time.sleep(0.01)
elif sys.argv[1] == "spins":
    start(spins, 17)
elif sys.argv[1] == "polls":
    start(polls, "/data/ready")
print("ready", flush=True)
follows()
