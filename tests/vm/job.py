"""A Python job for the guest: two threads that fight for the GIL, and one that sleeps."""

import _thread
import time


class Model:
    def forward(self):
        while True:
            pass


def doze():
    time.sleep(9999)  # @doze


def work():
    Model().forward()  # @work


_thread.start_new_thread(doze, ())
_thread.start_new_thread(work, ())
print("ready", flush=True)
Model().forward()  # @module
