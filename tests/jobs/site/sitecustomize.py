"""Makes garbage collections rare: they take two fifths of the time of importing PyTorch."""

import gc

gc.set_threshold(1_000_000)
