"""For each line of input, reads the clock for that many seconds and prints the seconds it lost.

    python clock_reader.py LIBRARY LAYERS

Each layer is three Python frames and a pass through C, as a call of a PyTorch module is.
"""

import ctypes
import sys

time_lost = ctypes.CDLL(sys.argv[1]).time_lost
time_lost.argtypes, time_lost.restype = [ctypes.c_int64], ctypes.c_int64


class Module:
    def __call__(self):
        return self.call_with_hooks()

    def call_with_hooks(self):
        return self.forward(*())


def serve():
    print("ready", flush=True)
    for line in sys.stdin:
        print(time_lost(int(float(line) * 1e9)) / 1e9, flush=True)


model = serve
for layer in range(int(sys.argv[2])):
    scope = {"Module": Module, "inner": model}
    exec(f"class Layer{layer}(Module):\n def forward(self): return inner()", scope)
    model = scope[f"Layer{layer}"]()
model()
