"""A Python job for the guest that keeps blocks."""

import time

kept = []
print("ready", flush=True)
while True:
    kept.append(b"x" * 140_000)  # @leak
    time.sleep(0.2)
