"""What the probes cost a loop of launches, beside bpftrace, against the stand-in driver."""

import json
import signal
import subprocess
import time

from results import Sheet
from rig import BUILD, OURS, PROFILER_CPU, RATE, Run, ask, job, start, view

LAUNCHES, DRIVER = BUILD / "jobs/cuda/launches", BUILD / "jobs/cuda/libcuda.so.1"
BPFTRACE = f"""
    uprobe:{DRIVER}:cuLaunchKernel {{ @start[tid] = nsecs; }}
    uretprobe:{DRIVER}:cuLaunchKernel {{ @latency = hist(nsecs - @start[tid]); }}"""


def launches_under_bpftrace(loop: "subprocess.Popen[str]", seconds: float) -> float:
    caught = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    tracer = start(PROFILER_CPU, "bpftrace", "-e", BPFTRACE, "-p", loop.pid, **caught)
    time.sleep(2)
    count = ask(loop, f"loop {seconds}")
    tracer.send_signal(signal.SIGINT)
    said = tracer.communicate()[0]
    assert "@latency" in said, said
    return count


def launch_overhead(sheet: Sheet) -> None:
    rounds, seconds = 7, 4
    sheet.begin("launches lost by a loop of 20 us launches, at default settings")
    losses: dict[str, list[float]] = {"profagent": [], "bpftrace": [], "nothing": []}
    with job(LAUNCHES) as loop:
        for _ in range(rounds):
            alone = ask(loop, f"loop {seconds}")
            run = Run(OURS, loop.pid, RATE)
            time.sleep(1)
            losses["profagent"].append(1 - ask(loop, f"loop {seconds}") / alone)
            run.stop()
            losses["nothing"].append(1 - ask(loop, f"loop {seconds}") / alone)
            losses["bpftrace"].append(1 - launches_under_bpftrace(loop, 1) * seconds / alone)
    sheet.note(f"alone it makes {alone / seconds:,.0f} launches a second")
    lost = {name: sheet.add(name, "%", [100 * one for one in losses[name]]) for name in losses}
    sheet.at_most("percent lost", lost["profagent"], 2)


def launch_estimate(sheet: Sheet) -> None:
    seconds = 20
    sheet.begin(f"estimated against true launches of the same loop, over {seconds} s")
    with job(LAUNCHES) as loop:
        run = Run(OURS, loop.pid, RATE)
        time.sleep(1)
        truth = ask(loop, f"loop {seconds}")
        spent = run.cpu_seconds()
        began = time.monotonic()
        run.stop()
        exiting = time.monotonic() - began
    report = json.loads(view("--print", "cuda", "--json"))
    (row,) = (row for row in report["rows"] if row["name"] == "cuLaunchKernel")
    sheet.add("estimated", "launches", [row["calls"]])
    sheet.add("true", "launches", [truth])
    sheet.add("overhead, as the agent reports it", "%", [100 * report["overhead"]])
    sheet.add("the agent's CPU", "s", [spent])
    sheet.at_most("percent off", 100 * abs(row["calls"] / truth - 1), 10)
    sheet.at_most("seconds to exit", exiting, 1)


CASES = [launch_overhead, launch_estimate]
