"""How the viewer copes with the recordings of a large job. They are synthetic."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from results import Sheet
from rig import BUILD, PROFILER_CPU, RATE, start
from viewer_cases import viewing

SECONDS, RANKS_A_HOST, ROUNDS = 60, 8, 5
FEW, MANY = 100, 1024


@dataclass
class Cost:
    seconds: float
    megabytes: float


def report(folder: Path, view: str, *options: str) -> tuple[str, Cost]:
    """From launch to exit, with the peak of resident memory."""
    began = time.monotonic()
    command = BUILD / "profview", folder, "--print", view, *options
    with start(PROFILER_CPU, *command, stdout=subprocess.PIPE) as viewer:
        assert viewer.stdout
        out = viewer.stdout.read()
        _, status, usage = os.wait4(viewer.pid, 0)
    assert status == 0
    return out, Cost(time.monotonic() - began, usage.ru_maxrss * 1024 / 1e6)


def measure(sheet: Sheet, ranks: int) -> Cost:
    odd = ranks // 2 - 1
    with tempfile.TemporaryDirectory(prefix="profagent-bench-") as name:
        folder = Path(name)
        plan = folder, ranks, RANKS_A_HOST, SECONDS, odd
        subprocess.run([BUILD / "tools/write_job", *map(str, plan)], check=True)
        health = json.loads(report(folder, "health", "--json")[0])
        assert health["samples"] == ranks * SECONDS * RATE
        assert len(health["processes"]) == ranks
        assert not (health["notes"] or health["tables_full"] or health["coarse_until"])
        assert json.loads(report(folder, "ranks", "--json")[0])["groups"][0]["ranks"] == [odd]

        costs, screens = [], []
        for _ in range(ROUNDS):
            overview, cost = report(folder, "overview")
            assert f"1. Rank {odd} on node{odd // RANKS_A_HOST} " in overview
            costs.append(cost)
            with viewing(folder) as viewer:
                screens.append(viewer.seconds_until(f"Rank {odd} ".encode()))
        size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    sheet.note(
        f"{ranks:,} ranks: {health['samples']:,} samples in {size:.1f} MB, rank {odd} on top"
    )
    printing = sheet.add("--print overview", "s", [cost.seconds for cost in costs])
    megabytes = sheet.add("its peak memory", "MB", [cost.megabytes for cost in costs])
    return Cost(max(printing, sheet.add("first screen", "s", screens)), megabytes)


def many_nodes(sheet: Sheet) -> None:
    sheet.begin(
        f"opening synthetic recordings: {SECONDS} s at {RATE} Hz, {RANKS_A_HOST} ranks a file"
    )
    few, many = measure(sheet, FEW), measure(sheet, MANY)
    sheet.at_most(f"seconds for {MANY:,} ranks", many.seconds, 5)
    sheet.at_most("their MB", many.megabytes, 1000)
    sheet.at_most("growth of time", many.seconds / few.seconds, MANY / FEW)
    sheet.at_most("growth of memory", many.megabytes / few.megabytes, MANY / FEW)


CASES = [many_nodes]
