"""The lines whose pages stay, in jobs whose leak is known by construction."""

import os
import signal
import time
from pathlib import Path

import pytest

from harness import SOURCES, frame_at, python_in, read_line, wait_for

LEAKS = SOURCES / "leaks.py"
RATE = 1 << 20
COPY_RATE = 4 << 20  # slower copying is counted only every few seconds
# The mark of the line to name, or None where the churning line touches the pages first.
CASES = {
    "buffers 200000": "keeps",
    "buffers 200000 40000000": "keeps",
    "reads 200000": "keeps",
    "inherited 200000 2000000 10": "inherited",
    "buffers 200000 8000000": None,
    "buffers 200000 200000 1": None,
    "objects 40000 400000 10": None,
}

pytestmark = pytest.mark.lengthy


def start(lab, case):
    """Returns the PID of the process that leaks, which may be the job's child."""
    rate = COPY_RATE if "inherited" in case else RATE
    job = lab.job(python_in("system"), LEAKS, *case.split(), env={"RATE": str(rate)})
    return int(read_line(job.stdout))


def rows_of(lab, *source):
    time.sleep(0.3)
    return {row["pid"]: row for row in lab.report("memory", *source)["rows"]}


def perf_events_of(agent):
    links = (os.path.realpath(fd) for fd in Path(f"/proc/{agent.pid}/fd").iterdir())
    return sum("perf_event" in link for link in links)


def test_the_line_is_right_or_absent(lab, sanitized):
    marks = {start(lab, case): mark for case, mark in CASES.items()}
    pids = ",".join(str(job.pid) for job in lab.started)
    agent = lab.start_agent(lab.agent_program, "-p", pids, "-n", "leaks", "--max-overhead", 10)
    left, rows = set(marks), {}

    def has_settled(row):
        mark = marks[row["pid"]]
        named = [line["line"] for line in row["lines"]]
        assert named in ([], [frame_at("run", LEAKS, mark)] if mark else []), row
        if not named:
            return not mark and row["lines_status"] == "in_heap"
        kind, rate = ("copies", COPY_RATE) if mark == "inherited" else ("allocates", RATE)
        assert row["lines"][0]["kind"] == kind
        return row["lines"][0]["growth"] == pytest.approx(rate, rel=0.3)

    def have_all_settled():
        rows.update(rows_of(lab, "leaks"))
        left.difference_update([pid for pid in marks if pid in rows and has_settled(rows[pid])])
        return not left

    wait_for(have_all_settled, lambda: [rows.get(pid) for pid in left])
    lab.stop(agent)

    # A recording of one process has all that the ring had of it.
    pid, recording = next(iter(marks)), lab.folder / "one.prof"
    lab.view("leaks", "--pid", pid, "-o", recording)
    row = rows_of(lab, "leaks")[pid]
    assert rows_of(lab, recording)[pid]["lines"] == row["lines"]
    text = lab.view(recording, "--print", "memory")
    assert all(f"{line['line']} allocates" in text for line in row["lines"])


def test_without_bpf_the_view_says_that_lines_need_it(lab):
    pid = start(lab, "buffers 200000")
    lab.start_agent(lab.agent_program, "-p", pid, "--source", "peek")
    wait_for(lambda: rows_of(lab).get(pid, {}).get("lines_status") == "needs_bpf", "the reason")
    wait_for(lambda: "needs the bpf" in " ".join(lab.view("--print", "memory").split()), "its text")


def test_a_stopped_agent_leaves_no_hook_on_the_faults(lab):
    agent = lab.start_agent(lab.agent_program, "-p", start(lab, "buffers 200000"), "-e", "cpu")
    clocks = os.sysconf("SC_NPROCESSORS_ONLN")

    def stop_while_watching():
        agent.send_signal(signal.SIGCONT)
        wait_for(lambda: perf_events_of(agent) > clocks, "a watch")
        time.sleep(0.1)
        agent.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, agent.pid, os.WSTOPPED)
        return perf_events_of(agent) > clocks

    wait_for(stop_while_watching, "the agent to stop during a watch")
    wait_for(lambda: perf_events_of(agent) == clocks, "the hook to go")
    agent.send_signal(signal.SIGCONT)
    lab.stop(agent)
