"""What the peek source costs, beside the other profilers that only read a job's memory."""

import time
from statistics import median

from rig import (
    BUILD,
    CACHE,
    OUTPUT,
    RATE,
    TRAINING,
    Profiler,
    Run,
    folded_samples,
    job,
    ring_samples,
    verdict,
)


def austin_samples() -> int:
    """Its ticks, which are the stacks of the thread that trains."""
    return OUTPUT.read_text().count(":<module>:")


PEEK = Profiler(
    "peek", (BUILD / "profagent", "--source", "peek", "-n", "bench", "-F"), ring_samples
)
AUSTIN = Profiler(
    "austin", (CACHE / "peers/bin/austin", "-o", OUTPUT, "-i"), austin_samples, takes_interval=True
)
PY_SPY = Profiler(
    "py-spy --nonblocking",
    (CACHE / "peers/bin/py-spy", "record", "--nonblocking", "-f", "raw", "-o", OUTPUT, "-r"),
    folded_samples,
)


def peek_at(rate: int, seconds: int) -> None:
    rounds = 3
    print(f"Profiler CPU per sample, start-up included: PyTorch job, {rate} Hz, {seconds} s")
    costs: dict[Profiler, list[float]] = {PEEK: [], AUSTIN: [], PY_SPY: []}
    with job(*TRAINING) as training:
        for _ in range(rounds):
            for profiler, each in costs.items():
                run = Run(profiler, training.pid, rate)
                time.sleep(seconds)
                spent = run.cpu_seconds()
                run.stop()
                each.append(spent / profiler.count_samples())
    for profiler, each in costs.items():
        spread = f"{min(each) * 1e6:.1f} to {max(each) * 1e6:.1f}"
        print(f"  {profiler.name:21} {median(each) * 1e6:8.1f} us  ({spread})")
    for peer in (AUSTIN, PY_SPY):
        verdict(f"against {peer.name}", median(costs[PEEK]) / median(costs[peer]), 1)


def peek_per_sample() -> None:
    peek_at(RATE, 15)


def peek_per_sample_fast() -> None:
    peek_at(999, 8)


CASES = [peek_per_sample, peek_per_sample_fast]
