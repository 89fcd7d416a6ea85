"""What a recording costs to keep and to read, beside perf's."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from rig import BUILD, PROFILER_CPU, TRAINING, job, start, verdict

SECONDS, RATE, ROUNDS = 10, 999, 5


def run(*command: object) -> str:
    process = start(PROFILER_CPU, *command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    out, said = process.communicate()
    assert process.returncode == 0, said
    return out


def time_report(name: str, path: Path, samples: int, *command: object) -> float:
    times = []
    for _ in range(ROUNDS):
        began = time.monotonic()
        assert "sgemm" in run(*command), f"{name} names no kernel"
        times.append(time.monotonic() - began)
    spread = f"({min(times):.3f} to {max(times):.3f})"
    size = f"{path.stat().st_size / 1e6:7.2f} MB for {samples} samples"
    print(f"  {name:24} {median(times):7.3f} s {spread}  {size}")
    return median(times)


def report_from_recording() -> None:
    print(f"A report on a recording: PyTorch job, {RATE} Hz, {SECONDS} s")
    viewer = BUILD / "profview"
    # Not under /dev/shm, which in a container is too small for perf's.
    with tempfile.TemporaryDirectory(prefix="profagent-bench-") as folder:
        ours, perfs = Path(folder, "job.prof"), Path(folder, "perf.data")
        with job(*TRAINING) as training:
            sampling = "-F", RATE, "-p", training.pid
            run(BUILD / "profagent", *sampling, "-d", SECONDS, "-n", "bench", "-o", ours)
            dwarf = "--call-graph", "dwarf", "-e", "cpu-clock", "-N", "-o", perfs
            run("perf", "record", *sampling, *dwarf, "--", "sleep", SECONDS)

        samples = json.loads(run(viewer, ours, "--print", "health", "--json"))["samples"]
        our_time = time_report("profview", ours, samples, viewer, ours, "--print", "top")
        samples = len(run("perf", "script", "-i", perfs, "-F", "tid", "--hide-call-graph").split())
        report = "perf", "report", "--no-inline", "--stdio", "-i", perfs
        perf_time = time_report("perf report --no-inline", perfs, samples, *report)
        verdict("time against perf's", our_time / perf_time, 1 / 10)
        verdict("size against perf's", ours.stat().st_size / perfs.stat().st_size, 1 / 100)


CASES = [report_from_recording]
