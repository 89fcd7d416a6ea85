"""What a recording costs to keep and to read, beside perf's."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from results import Sheet
from rig import BUILD, PROFILER_CPU, TRAINING, job, start

SECONDS, RATE, ROUNDS = 10, 999, 5


def run(*command: object) -> str:
    process = start(PROFILER_CPU, *command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    out, said = process.communicate()
    assert process.returncode == 0, said
    return out


def time_report(sheet: Sheet, name: str, path: Path, samples: int, *command: object) -> float:
    times = []
    for _ in range(ROUNDS):
        began = time.monotonic()
        assert "sgemm" in run(*command), f"{name} names no kernel"
        times.append(time.monotonic() - began)
    sheet.note(f"{name} reads {samples:,} samples in {path.stat().st_size / 1e6:.2f} MB")
    return sheet.add(name, "s", times)


def report_from_recording(sheet: Sheet) -> None:
    sheet.begin(f"a report on a recording: PyTorch job, {RATE} Hz, {SECONDS} s")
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
        our_time = time_report(sheet, "profview", ours, samples, viewer, ours, "--print", "top")
        samples = len(run("perf", "script", "-i", perfs, "-F", "tid", "--hide-call-graph").split())
        report = "perf", "report", "--no-inline", "--stdio", "-i", perfs
        perf_time = time_report(sheet, "perf report --no-inline", perfs, samples, *report)
        sheet.at_most("time against perf's", our_time / perf_time, 1 / 10)
        sheet.at_most("size against perf's", ours.stat().st_size / perfs.stat().st_size, 1 / 100)


CASES = [report_from_recording]
