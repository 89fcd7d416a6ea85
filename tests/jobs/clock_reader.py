"""For each line of input, reads the clock for that many seconds and prints the seconds it lost.

    python clock_reader.py LIBRARY LAYERS
    python clock_reader.py LIBRARY in_model

Each layer is three Python frames and a pass through C, as a call of a PyTorch module is.
With `in_model` it runs in a hook on a layer of train_transformer.py's model.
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


def serve(*_):
    print("ready", flush=True)
    for line in sys.stdin:
        print(time_lost(int(float(line) * 1e9)) / 1e9, flush=True)


def serve_in_model():
    import torch
    from train_transformer import TinyTransformer, train_step

    torch.set_num_threads(1)
    model = TinyTransformer()
    model.encoder.layers[0].linear1.register_forward_hook(serve)
    train_step(model, torch.optim.AdamW(model.parameters()))


if sys.argv[2] == "in_model":
    serve_in_model()
else:
    model = serve
    for layer in range(int(sys.argv[2])):
        scope = {"Module": Module, "inner": model}
        exec(f"class Layer{layer}(Module):\n def forward(self): return inner()", scope)
        model = scope[f"Layer{layer}"]()
    model()
