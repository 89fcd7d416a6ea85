"""profagent -o FILE."""

import os
import select
import signal

import pytest

from harness import AGENT, JOBS, NOBODY, ROOT, VIEWER, await_words, wait_for

RELEASED = ROOT / "tests/formats/v1.prof"


def busy(lab):
    return lab.job(JOBS / "waits", "crowd", 0)


@pytest.mark.alone
@pytest.mark.usefixtures("sanitized")
def test_the_recording_holds_all_that_a_small_ring_has_dropped(lab):
    file = lab.folder / "run.prof"
    agent = lab.attach(busy(lab), "-o", file, "-F", 4999, "--ring-size", "128K")
    wait_for(lambda: lab.health()["overwritten"] > 0, "the ring to wrap")
    lab.stop(agent)
    ring, recorded = lab.health(), lab.health(file)
    assert recorded["samples"] > ring["samples"] and file.stat().st_mode & 0o777 == 0o600
    assert recorded["samples"] + recorded["lost"] == ring["samples"] + ring["lost"]


def test_ctrl_c_ends_it_whole_and_under_sudo_it_is_the_user_s(lab):
    file, sudo = lab.folder / "run.prof", {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    agent = lab.attach(busy(lab), "-o", file, env=sudo)
    lab.gather(20)
    os.killpg(agent.pid, signal.SIGINT)
    assert agent.wait() == 0 and file.stat().st_uid == NOBODY
    assert lab.health(file)["samples"] == lab.health()["samples"]


def test_a_full_disk_is_reported_and_sampling_goes_on(lab):
    agent = lab.start(AGENT, "-p", busy(lab).pid, "-o", "/dev/full")
    await_words(agent, "sampling goes on")
    lab.gather(20)
    agent.terminate()
    assert (
        "does not hold the whole run" in agent.communicate()[1].decode() and agent.returncode == 1
    )


@pytest.mark.alone
def test_a_disk_that_takes_nothing_does_not_hold_sampling_up(lab):
    pipe = lab.folder / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    while os.write(reader, b"x" * 4096) and select.select([], [reader], [], 0)[1]:
        pass
    lab.attach(busy(lab), "-o", pipe, "-F", 999)
    lab.gather(1000)
    os.close(reader)
    assert lab.health()["dropped"] == 0


def test_a_run_that_cannot_start_leaves_files_as_they_were(lab):
    old, new, job = lab.folder / "old.prof", lab.folder / "new.prof", busy(lab)
    old.write_bytes(RELEASED.read_bytes())
    for file in (old, new):
        assert lab.run(AGENT, "-p", job.pid, "-o", file, "--probe", "absent:f").returncode == 1
    assert old.read_bytes() == RELEASED.read_bytes() and list(lab.folder.glob("*.prof")) == [old]
    result = lab.run(AGENT, "-p", job.pid, "-o", lab.folder / "absent/run.prof")
    assert (
        result.returncode == 1 and "cannot write" in result.stderr and not list(lab.rings.iterdir())
    )


def test_a_file_that_is_being_recorded_is_not_written_over(lab):
    file, job = lab.folder / "run.prof", busy(lab)
    agent = lab.attach(job, "-o", file)
    wait_for(lambda: file.stat().st_size, "the recording to begin")
    for rival in ([AGENT, "-p", job.pid, "-n", "other"], [VIEWER]):
        result = lab.run(*rival, "-o", file)
        assert result.returncode == 1 and "still being recorded" in result.stderr
    lab.stop(agent)
    assert not lab.health(file)["damaged"]
