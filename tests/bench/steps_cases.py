"""The count and the median time of steps, against the jobs' own clocks."""

import json
import os
import subprocess
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from results import Sheet
from rig import BUILD, SOURCES, TORCH_PYTHON, Program, job, remove_ring, view

LOOPS = SOURCES / "training/step_loops.py"
LENGTHS = {0.002: 2000, 0.06: 80, 3: 6}  # seconds, and how many steps
STYLES = [(), ("accumulating",), ("checkpointing",)]


def compare(
    sheet: Sheet, python: Path, source: str, loop: str, seconds: float, *style: str
) -> None:
    name, wanted = f"{loop} {seconds} s {' '.join(style)} {source}", LENGTHS[seconds]
    remove_ring()
    with job(python, LOOPS, loop, seconds, *style) as process:
        assert process.stdin and process.stdout
        agent = Program(
            *(BUILD / "profagent", "-n", "bench", "--source", source, "-p", process.pid),
            stderr=subprocess.DEVNULL,
        )
        time.sleep(1)
        print(wanted, file=process.stdin, flush=True)
        ends = json.loads(process.stdout.readline())["ends"]
        time.sleep(0.15)
        agent.process.terminate()
        agent.process.wait()
    (row,) = json.loads(view("--print", "steps", "--json"))["rows"]
    truth = median(after - before for before, after in pairwise(ends))
    error = 100 * abs((row.get("step_seconds") or 0) / truth - 1)
    missed, is_exact = abs((row.get("steps") or 0) - wanted), row["signal"] == "probe"
    sheet.note(f"{name}: by {row['signal']}")
    sheet.at_most(f"{name}, steps off", missed, 1 if is_exact else max(1, wanted / 10))
    sheet.at_most(f"{name}, % off the median", error, 2 if is_exact else 10)


def pytorch(sheet: Sheet) -> None:
    sheet.begin("a plain loop")
    for source in ("bpf", "perf", "peek"):
        for seconds in LENGTHS:
            for style in STYLES:
                compare(sheet, TORCH_PYTHON, source, "numbered", seconds, *style)


def other_loops(sheet: Sheet) -> None:
    sheet.begin("other loops, with steps of 60 ms")
    for source in ("bpf", "peek"):
        for loop in ("adversarial", "by_hand"):
            compare(sheet, TORCH_PYTHON, source, loop, 0.06)
        compare(sheet, TORCH_PYTHON, source, "epochs", 0.06, "accumulating", "sgd")
        for loop in ("with_lightning", "with_trainer", "with_paddle"):
            compare(sheet, TORCH_PYTHON, source, loop, 0.06, "accumulating")


def jax_and_keras(sheet: Sheet) -> None:
    sheet.begin("JAX, and Keras on TensorFlow")
    python = os.environ.get("PROF_TEST_JAX_PYTHON")
    if not python:
        sheet.note("left out: set PROF_TEST_JAX_PYTHON to a Python that has them")
        return
    for source in ("bpf", "peek"):
        for loop in ("with_jax", "with_keras"):
            for seconds in LENGTHS:
                compare(sheet, Path(python), source, loop, seconds)


CASES = [pytorch, other_loops, jax_and_keras]
