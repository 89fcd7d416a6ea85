"""Times are the same, whichever time namespaces the job, the agent and the viewer are in."""

import json
import time
from pathlib import Path

import pytest

from harness import JOBS, wait_for

DAY = 86400


def shifted(seconds):
    """The words to put before a command. Without `--fork`, Linux 6.1 would not move it."""
    return ["unshare", "--time", "--fork", f"--monotonic={seconds}", f"--boottime={seconds}"]


def nearly_back_to_boot():
    return 1 - int(time.monotonic())


def report(lab, before, view, *options):
    result = lab.run(*before, lab.viewer_program, "--print", view, "--json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("source", ["bpf", "perf", "peek"])
def test_times_are_right_in_time_namespaces(lab, source):
    outer = lab.job(*shifted(DAY), JOBS / "waits", "phases", 100_000)
    job = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    places = {"host": [], "ahead": shifted(2 * DAY), "behind": shifted(nearly_back_to_boot())}
    began, recording = time.monotonic(), lab.folder / "ahead.prof"
    for name, before in places.items():
        keep = ["-o", recording] if name == "ahead" else []
        lab.start_agent(
            *before, lab.agent_program, "-p", job, "-n", name, "--source", source, *keep
        )

    def seconds_of_job(before, profile):
        rows = report(lab, before, "threads", profile)["rows"]
        return sum(row["seconds"] for row in rows if row["tid"] == job)

    for profile in [*places, recording]:
        wait_for(lambda p=profile: seconds_of_job([], p) > 1, f"a second in {profile}")
        for before in places.values():
            health = report(lab, before, "health", profile)
            assert health["state"] == "live" and health["samples"] > 0
            assert 1 < health["elapsed"] < time.monotonic() - began
            assert 1 < seconds_of_job(before, profile) < time.monotonic() - began
