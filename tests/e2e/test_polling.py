"""What the sources without BPF cost a job, and what they make of time that they cannot sample."""

import contextlib
import signal
from pathlib import Path

import pytest

from harness import SOURCES, own_readings, python_in, share, wait_for

THREADED = SOURCES / "threaded.py"


def threaded(lab, *case):
    return lab.job(python_in("python3.12"), THREADED, *case)


def events_of(agent):
    """An event lasts for as long as either its descriptor or its buffer does."""
    links = []
    for link in Path(f"/proc/{agent.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(str(link.readlink()))
    maps = Path(f"/proc/{agent.pid}/maps").read_text()
    return max(str(links).count("[perf_event]"), maps.count("[perf_event]"))


def keeps_no_event(lab, agent):
    wait_for(lambda: not events_of(agent), "the events to go")
    until = lab.health()["elapsed"] + 1
    while lab.health()["elapsed"] < until:
        assert not events_of(agent)


def test_a_thread_holds_no_event_while_it_switches_in_bursts(lab):
    job = threaded(lab, "moods")
    agent = lab.attach(job, "--source", "perf")
    wait_for(lambda: events_of(agent), "an event while it computes")
    job.send_signal(signal.SIGUSR2)
    keeps_no_event(lab, agent)
    job.send_signal(signal.SIGUSR2)
    wait_for(lambda: events_of(agent), "an event once it only computes again")


@pytest.mark.alone
def test_threads_without_an_event_keep_their_shares(lab):
    job = threaded(lab, "moods")
    job.send_signal(signal.SIGUSR2)
    agent = lab.attach(job, "--source", "perf", "-F", 499)
    before = own_readings(job)
    keeps_no_event(lab, agent)
    lab.gather(600)
    lab.stop(agent)
    computing, handing = (now - then for now, then in zip(own_readings(job), before))
    ours = share(lab.stacks("--tid", job.pid), lambda s: s.has("computing"))
    print(f"{ours:.3f} against {computing / (computing + handing):.3f}")
    assert ours == pytest.approx(computing / (computing + handing), abs=0.1)


@pytest.mark.usefixtures("sanitized")
def test_a_stopped_agent_holds_no_event_and_samples_on_when_continued(lab):
    agent = lab.attach(threaded(lab, "moods"), "--source", "perf")
    wait_for(lambda: events_of(agent), "an event")
    agent.send_signal(signal.SIGSTOP)
    wait_for(lambda: not events_of(agent), "the events to go")
    agent.send_signal(signal.SIGCONT)
    wait_for(lambda: events_of(agent), "a new event")
    lab.gather(20)
    lab.stop(agent)


def test_the_watchdog_ends_with_an_agent_that_is_killed(lab):
    agent = lab.attach(threaded(lab, "moods"), "--source", "perf")
    (watchdog,) = lab.run("pgrep", "-P", agent.pid).stdout.split()
    agent.kill()
    wait_for(lambda: not lab.run("ps", "-o", "stat=", watchdog).stdout.strip("Zs \n"), "its end")
    assert lab.health()["state"] == "crashed"
