"""The jobs and the profilers that the benchmarks set against each other."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from results import Sheet, interleaved

BUILD = Path(os.environ["PROF_TEST_BUILD"])
CACHE = Path(os.environ["PROF_TEST_CACHE"])
SOURCES = Path(__file__).resolve().parent.parent / "jobs"
TORCH_PYTHON = CACHE / "torch-pypi/bin/python"
SCRATCH = tempfile.TemporaryDirectory(prefix="profagent-bench-", dir="/dev/shm")
OUTPUT = Path(SCRATCH.name, "output")
RING = Path(SCRATCH.name, "profagent.bench.ring")
os.environ["PROF_DIR"] = SCRATCH.name
os.environ.pop("DEBUGINFOD_URLS", None)
# The job has a core to itself, so that it loses only what is done to it on purpose.
PROFILER_CPU, JOB_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))

TRAINING = (TORCH_PYTHON, SOURCES / "train_transformer.py", "--threads", 1)
RATE, FAST_RATE = 99, 999


def start(cpu: int, *command: object, **options: Any) -> "subprocess.Popen[str]":
    return subprocess.Popen(["taskset", "-c", str(cpu), *map(str, command)], text=True, **options)


@contextmanager
def job(*command: object) -> Iterator["subprocess.Popen[str]"]:
    process = start(
        JOB_CPU, *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )
    try:
        assert process.stdout and process.stdout.readline() == "ready\n"
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def ask(process: "subprocess.Popen[str]", question: object) -> float:
    assert process.stdin and process.stdout
    print(question, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def view(*options: object) -> str:
    command = [str(BUILD / "profview"), "bench", *map(str, options)]
    return subprocess.run(command, capture_output=True, text=True).stdout


def remove_ring() -> None:
    subprocess.run([BUILD / "profview", "--clean"], capture_output=True, check=True)


def ring_health() -> dict[str, Any]:
    return dict(json.loads(view("--print", "health", "--json")))


def ring_samples() -> int:
    return int(ring_health()["samples"])


def austin_samples() -> int:
    """Its ticks, which are the stacks of the thread that trains."""
    return OUTPUT.read_text().count(":<module>:")


def folded_samples() -> int:
    return sum(int(line.rsplit(" ", 1)[1]) for line in OUTPUT.read_text().splitlines())


def perf_samples() -> int:
    script = ["perf", "script", "-i", str(OUTPUT), "-F", "tid", "--hide-call-graph"]
    return len(subprocess.run(script, capture_output=True, check=True).stdout.split())


@dataclass(frozen=True)
class Profiler:
    name: str
    command: tuple[object, ...]  # the rate and "-p PID" follow
    count_samples: Callable[[], int]
    takes_interval: bool = False  # in microseconds, in place of the rate


OURS = Profiler("profagent", (BUILD / "profagent", "-n", "bench", "-F"), ring_samples)
PY_SPY = Profiler(
    "py-spy --native",
    (CACHE / "peers/bin/py-spy", "record", "--native", "-f", "raw", "-o", OUTPUT, "-r"),
    folded_samples,
)
PEEK = Profiler(
    "peek", (BUILD / "profagent", "--source", "peek", "-n", "bench", "-F"), ring_samples
)
NONBLOCKING_PY_SPY = Profiler(
    "py-spy --nonblocking",
    (CACHE / "peers/bin/py-spy", "record", "--nonblocking", "-f", "raw", "-o", OUTPUT, "-r"),
    folded_samples,
)
AUSTIN = Profiler(
    "austin", (CACHE / "peers/bin/austin", "-o", OUTPUT, "-i"), austin_samples, takes_interval=True
)
PERF = Profiler(
    "perf record -g",
    ("perf", "record", "-g", "-N", "-B", "-e", "cpu-clock", "-o", OUTPUT, "-F"),
    perf_samples,
)


class Program:
    """One that runs on the profiler's core."""

    def __init__(self, *command: object, **options: Any) -> None:
        self.began = time.monotonic()
        self.process = start(PROFILER_CPU, *command, **options)

    def cpu_seconds(self) -> float:
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def anonymous_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) * 1024 / 1e6


class Run(Program):
    """A profiler attached to a job."""

    def __init__(self, profiler: Profiler, pid: int, rate: int) -> None:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        pace = 1_000_000 // rate if profiler.takes_interval else rate
        super().__init__(*profiler.command, pace, "-p", pid, **quiet)

    def stop(self) -> None:
        assert self.process.poll() is None, f"{self.process.args!r} ended early"
        self.process.send_signal(signal.SIGINT)
        self.process.wait()


@dataclass
class Cost:
    microseconds: float  # of CPU, for a sample
    later_microseconds: float  # the same in the run's second half
    megabytes: float  # the peak of anonymous memory
    bytes_written: float  # for a sample


def cost_of_run(profiler: Profiler, pid: int, rate: int, seconds: int) -> Cost:
    remove_ring()
    run, peak = Run(profiler, pid, rate), 0.0
    marks = []
    for until in (seconds / 2, seconds):
        while time.monotonic() < run.began + until:
            peak = max(peak, run.anonymous_megabytes())
            time.sleep(0.01 if time.monotonic() < run.began + 1 else 0.5)
        marks.append((time.monotonic() - run.began, run.cpu_seconds()))
    (middle, early), (end, spent) = marks
    run.stop()
    samples = profiler.count_samples()
    written = ring_health()["bytes_written"] if RING.exists() else OUTPUT.stat().st_size
    later = (spent - early) / (samples * (1 - middle / end))
    return Cost(spent / samples * 1e6, later * 1e6, peak, written / samples)


def costs_per_sample(
    sheet: Sheet, profilers: Sequence[Profiler], rate: int, seconds: int
) -> dict[Profiler, Cost]:
    sheet.begin(
        f"the profiler's cost on the PyTorch job: {rate} Hz, {seconds} s, start-up included"
    )
    runs: dict[Profiler, list[Cost]] = {profiler: [] for profiler in profilers}
    with job(*TRAINING) as training:
        for profiler in interleaved(3, profilers):
            runs[profiler].append(cost_of_run(profiler, training.pid, rate, seconds))
    return {
        each: Cost(
            sheet.add(f"{each.name}: CPU a sample", "us", [c.microseconds for c in costs]),
            sheet.add(
                f"{each.name}: in the second half", "us", [c.later_microseconds for c in costs]
            ),
            sheet.add(f"{each.name}: anonymous memory", "MB", [c.megabytes for c in costs]),
            sheet.add(f"{each.name}: written a sample", "bytes", [c.bytes_written for c in costs]),
        )
        for each, costs in runs.items()
    }
