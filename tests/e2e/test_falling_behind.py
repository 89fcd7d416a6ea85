"""An agent that does not get the time that it needs."""

import signal
from pathlib import Path

import pytest

from harness import JOBS, read_line, share, wait_for

RATE = 1999


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def hold_up(agent, job, seconds):
    """For that much of the job's CPU time."""
    agent.send_signal(signal.SIGSTOP)
    until = cpu_seconds(job.pid) + seconds
    wait_for(lambda: cpu_seconds(job.pid) > until, "the job to run")
    agent.send_signal(signal.SIGCONT)


@pytest.mark.alone
def test_it_lowers_its_rate_says_so_keeps_shares_and_recovers(lab):
    job = lab.job(JOBS / "native", "lopsided", 7_300_000)
    agent = lab.attach(job, "-F", RATE, "-e", "cpu")
    began = cpu_seconds(job.pid)
    lab.gather(RATE // 2)
    hold_up(agent, job, 1.5)  # three times what its buffer holds
    said = read_line(agent.stderr)
    assert "lowered the rate" in said and "fall behind" in said
    assert lab.health()["rate"] < RATE / 1.4
    wait_for(lambda: lab.health()["rate"] == pytest.approx(RATE, abs=1), "the rate to come back")
    job.send_signal(signal.SIGSTOP)
    spent = cpu_seconds(job.pid) - began
    lab.stop(agent)

    health, stacks = lab.health(), lab.stacks()
    assert health["lost"] == 0 and health["samples"] < 0.8 * RATE * spent
    assert health["thinned_ticks"] > RATE / 4
    assert sum(s.count for s in stacks) == pytest.approx(RATE * spent, rel=0.15)
    assert share(stacks, lambda s: "early_phase" in s.frames) == pytest.approx(0.3, abs=0.06)


@pytest.mark.alone
def test_what_it_has_no_room_for_at_all_is_counted(lab):
    job = lab.job(JOBS / "native", "recurse", 30_000)  # the largest kind of sample
    agent = lab.attach(job, "-F", 999, "-e", "cpu")
    began = cpu_seconds(job.pid)
    hold_up(agent, job, 3)
    job.send_signal(signal.SIGSTOP)
    spent = cpu_seconds(job.pid) - began
    summary = lab.stop(agent)

    lost = lab.health()["lost"]
    assert lost == lab.health()["dropped"]
    assert lost > 0.4 * 999 * spent and f" {lost:,} lost" in summary
    assert "the agent dropped" in lab.run(lab.viewer_program, "-f", "folded").stderr
    assert sum(s.count for s in lab.stacks()) + lost == pytest.approx(999 * spent, rel=0.35)
