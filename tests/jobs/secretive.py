"""Keeps the secrets of its first argument's file on its stacks, in frames and in driver calls."""

import ctypes
import os
import subprocess
import sys
import threading

from cuda.simulated import Gpu

libc = ctypes.CDLL(None)


class OnTheStack(ctypes.Structure):
    """Too large for registers, so a call copies it to the C stack."""

    _fields_ = [("text", ctypes.c_char * 512)]


def hold(secret, work):
    """The stack has the secret for as long as `work` runs below qsort."""
    compare = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: work() or 0)
    libc.qsort((ctypes.c_char * 2)(), ctypes.c_size_t(2), ctypes.c_size_t(1), compare, secret)


def compute():
    print("ready", flush=True)
    while True:
        gpu.upload(0, text, len(text), None)
        sum(range(20000))


with open(sys.argv[1], "rb") as file:
    text = file.read()
gpu = Gpu(sys.argv[2])
on_the_stack = OnTheStack(text * (512 // len(text)))
script = f"CHILD={os.environ['ANY_NAME']} sleep 1000; true"
child = subprocess.Popen(["sh", "-c", script])
threading.Thread(target=hold, args=(on_the_stack, threading.Event().wait)).start()
hold(on_the_stack, compute)
