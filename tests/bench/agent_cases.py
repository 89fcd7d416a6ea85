"""What the agent costs, beside py-spy and perf."""

import time
from statistics import median

from rig import (
    BUILD,
    OURS,
    PERF,
    PY_SPY,
    RATE,
    RING,
    SOURCES,
    TORCH_PYTHON,
    TRAINING,
    Profiler,
    Run,
    ask,
    job,
    remove_ring,
    verdict,
    view,
)

HIGH_RATE = 4999


def cpu_per_sample() -> None:
    seconds = 60
    print(f"Profiler CPU per sample, start-up included: PyTorch job, {RATE} Hz, {seconds} s")
    cost, memory = {}, {}
    with job(*TRAINING) as training:
        for profiler in (OURS, PY_SPY, PERF):
            run = Run(profiler, training.pid, RATE)
            peak = 0.0
            while time.monotonic() < run.began + seconds:
                peak = max(peak, run.anonymous_megabytes())
                time.sleep(0.01 if time.monotonic() < run.began + 1 else 0.5)
            spent = run.cpu_seconds()
            run.stop()
            samples = profiler.count_samples()
            cost[profiler], memory[profiler] = spent / samples, peak
            details = f"{samples:6} samples  {peak:6.1f} MB"
            print(f"  {profiler.name:16} {cost[profiler] * 1e6:8.1f} us  {details}")
    print(f"  profagent costs 1/{cost[PY_SPY] / cost[OURS]:.0f} of py-spy")
    verdict("CPU per sample against py-spy's", cost[OURS] / cost[PY_SPY], 1 / 50)
    verdict("profagent's peak anonymous memory in MB", memory[OURS], 30)


def time_taken(layers: int) -> None:
    rounds, seconds = 9, 1
    print(f"Time taken from the job per sample: clock loop under {3 * layers + 2} Python frames")
    rates = {OURS: HIGH_RATE, PERF: HIGH_RATE, PY_SPY: RATE}  # py-spy cannot go much faster
    taken: dict[Profiler, list[float]] = {profiler: [] for profiler in rates}
    with job(TORCH_PYTHON, SOURCES / "clock_reader.py", BUILD / "jobs/libfirst.so", layers) as loop:
        for _ in range(rounds):
            for profiler, rate in rates.items():
                alone = ask(loop, seconds)
                run = Run(profiler, loop.pid, rate)
                ask(loop, 1)
                lost = ask(loop, seconds) - alone
                if profiler is PY_SPY and run.process.poll() is not None:
                    print("  py-spy ended by itself; that round of it is left out")
                    continue
                taken[profiler].append(lost / seconds / rate)
                run.stop()
                # py-spy pauses the job at every tick, but gives up on many of its stacks.
                least = 1 if profiler is PY_SPY else 0.8 * rate * seconds
                assert profiler.count_samples() >= least, profiler.name
    for profiler, each in taken.items():
        spread = f"{min(each) * 1e6:.1f} to {max(each) * 1e6:.1f}"
        print(
            f"  {profiler.name:16} {median(each) * 1e6:8.1f} us  ({spread}) at {rates[profiler]} Hz"
        )
    verdict("against perf's", median(taken[OURS]) / median(taken[PERF]), 1.5)


def time_taken_shallow() -> None:
    time_taken(0)


def time_taken_deep() -> None:
    time_taken(10)


def first_stack() -> None:
    print("From launch until profview prints a stack with the job's own line")
    waits = []
    with job(*TRAINING) as training:
        for _ in range(9):
            remove_ring()
            run = Run(OURS, training.pid, RATE)
            while not RING.exists() or "train_transformer.py" not in view("-f", "folded"):
                assert run.process.poll() is None
                time.sleep(0.005)
            waits.append(time.monotonic() - run.began)
            run.stop()
    print(f"  median {median(waits):.3f} s ({min(waits):.3f} to {max(waits):.3f})")
    verdict("seconds", median(waits), 0.3)


def idle_threads() -> None:
    seconds, count = 20, 2000
    print(f"Agent CPU beside one busy thread, with and without {count} idle ones, {seconds} s")
    shares = {}
    for idle in (0, count):
        with job(BUILD / "jobs/waits", "crowd", idle) as crowd:
            run = Run(OURS, crowd.pid, RATE)
            time.sleep(3)
            start_up = run.cpu_seconds()
            time.sleep(seconds)
            shares[idle] = (run.cpu_seconds() - start_up) / seconds * 100
            memory = run.anonymous_megabytes()
            run.stop()
        details = f"{start_up:.2f} s of CPU in the first 3 s, {memory:.1f} MB"
        print(f"  {idle:5} idle {shares[idle]:6.2f}% of a core  ({details})")
    verdict("added, in percent of a core", shares[count] - shares[0], 1)


def switch_cost() -> None:
    rounds, tries, switches = 15, 30, 10_000
    print("Time taken from the job per switch: two threads that wake each other, on one core")
    alone, added = [], []
    with job(BUILD / "jobs/waits", "switches") as pair:
        for _ in range(rounds):
            alone.append(min(ask(pair, switches) for _ in range(tries)) / switches)
            run = Run(OURS, pair.pid, RATE)
            time.sleep(0.5)
            added.append(min(ask(pair, switches) for _ in range(tries)) / switches - alone[-1])
            run.stop()
            assert "read" in view("--print", "threads", "--json")
    spread = f"{min(added) * 1e6:.2f} to {max(added) * 1e6:.2f}"
    print(f"  alone {median(alone) * 1e6:.2f} us, so {1 / median(alone):,.0f} switches a second")
    print(f"  added {median(added) * 1e6:.2f} us  ({spread})")
    verdict("microseconds", median(added) * 1e6, 0.5)


CASES = [
    cpu_per_sample,
    time_taken_shallow,
    time_taken_deep,
    first_stack,
    idle_threads,
    switch_cost,
]
