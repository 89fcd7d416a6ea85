"""Rings and recordings that others cut, overwrite, plant or try to read. The other user is a number
that no account has."""

import os
import random
import re

import pytest

from harness import (
    AGENT,
    DEADLINE,
    JOBS,
    ROOT,
    VIEWER,
    ask,
    await_words,
    outcome,
    wait_for,
)
from users import SOMEBODY, as_user

RELEASED = ROOT / "tests/formats/v1.prof"


def scribble(path):
    with path.open("r+b") as file:
        file.write(random.Random(1).randbytes(1 << 16))


@pytest.mark.usefixtures("sanitized")
@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (lambda path: os.truncate(path, 0), "truncated"),
        (lambda path: os.truncate(path, 4096), "truncated"),
        (scribble, "overwritten"),
    ],
)
def test_a_ring_destroyed_in_use_ends_each_user_of_it_with_the_cause(lab, terminal, spoil, word):
    job, file = lab.job(JOBS / "waits", "naps"), lab.folder / "run.prof"
    agent = lab.attach(job, "-n", "r", "-F", 999, "-o", file)
    terminal.enter(lab.viewer_program, "r")
    terminal.wait_for("live")
    wait_for(
        lambda: file.stat().st_size and lab.health(file)["elapsed"],
        "the recording to hold some time",
    )
    before = lab.health(file)["elapsed"]
    spoil(lab.rings / "profagent.r.ring")

    status, said = outcome(agent)
    assert status == 1 and f"has been {word} by another program" in said, said
    assert "r is damaged; the recording has what could be read" in said
    terminal.wait_for("ring destroyed")
    kept = lab.run(lab.viewer_program, file, "--print", "health", "--json")
    assert kept.returncode == 1 and "damaged" in kept.stderr
    assert before <= float(re.search(r'"elapsed": *([\d.e+]+)', kept.stdout)[1]) < 2 * DEADLINE
    for arguments, status in ((["r"], 1), ([], 1), (["--list"], 0)):
        result = lab.run(lab.viewer_program, *arguments)
        assert result.returncode == status and re.search("cut short|not a ring", result.stderr)
    assert job.poll() is None


def test_a_command_outlives_its_ring_and_keeps_its_status(lab):
    agent = lab.start_agent(AGENT, "-n", "r", "--", "sh", "-c", "read x; echo $x; exit 7")
    os.truncate(lab.rings / "profagent.r.ring", 0)
    await_words(agent, "truncated")
    assert ask(agent, "unharmed") == "unharmed" and outcome(agent)[0] == 7


def test_a_link_put_in_a_live_rings_place_is_neither_followed_nor_removed(lab):
    file, ring, precious = lab.folder / "run.prof", lab.rings / "profagent.r.ring", lab.folder / "p"
    precious.write_text("keep me")
    agent = lab.attach(lab.job(JOBS / "native", "recurse", 3), "-n", "r", "-o", file)
    wait_for(lambda: file.stat().st_size, "the recording to begin")
    ring.unlink()
    ring.symlink_to(precious)
    await_words(agent, "has been removed")
    lab.gather(5, file)
    lab.stop(agent)
    for command in ([VIEWER, "r"], [AGENT, "-n", "r", "--", "true"]):
        result = lab.run(*command)
        assert result.returncode == 1 and "not a regular file" in result.stderr
    assert ring.read_text() == "keep me"


def test_an_agent_leaves_a_ring_that_another_user_has_planted(lab):
    ring = lab.rings / "profagent.r.ring"
    ring.write_bytes(RELEASED.with_suffix(".ring").read_bytes())
    os.chown(ring, SOMEBODY, SOMEBODY)
    result = lab.run(AGENT, "-n", "r", "--", "true")
    assert result.returncode == 1 and f"belongs to user {SOMEBODY}" in result.stderr
    assert ring.read_bytes() == RELEASED.with_suffix(".ring").read_bytes()


@pytest.mark.parametrize(
    "writer", [(AGENT, "-o", "{}", "--", "true"), (VIEWER, RELEASED, "-o", "{}")]
)
@pytest.mark.parametrize("kind", ["file", "pipe", "link", "our link to their link"])
def test_output_never_goes_into_what_another_user_has_planted(lab, writer, kind):
    precious, planted = lab.folder / "precious", lab.folder / "planted.prof"
    precious.write_text("keep me")
    if kind == "pipe":
        os.mkfifo(planted)
    else:
        planted.touch() if kind == "file" else planted.symlink_to(precious)
    os.lchown(planted, SOMEBODY, SOMEBODY)
    path = lab.folder / "ours.prof" if kind.startswith("our") else planted
    if path != planted:
        path.symlink_to(planted.name)

    with open(os.open(planted, os.O_RDONLY | os.O_NONBLOCK), "rb") as theirs:
        result = lab.run(*(path if word == "{}" else word for word in writer))
        assert theirs.read() in (b"", b"keep me")
    assert result.returncode == 1 and f"belongs to user {SOMEBODY}" in result.stderr
    assert planted.lstat().st_uid == SOMEBODY
    assert precious.read_text() == "keep me"


def test_the_links_and_files_of_the_user_who_ran_sudo_are_used(lab):
    file, link = lab.folder / "run.prof", lab.folder / "link.prof"
    file.touch()
    link.symlink_to(file.name)
    for path in (file, link):
        os.lchown(path, SOMEBODY, SOMEBODY)
    sudo = {"SUDO_UID": str(SOMEBODY), "SUDO_GID": str(SOMEBODY)}
    lab.run(AGENT, "-o", link, "--", "true", env=sudo).check_returncode()
    assert lab.health(file)["state"] == "finished"
    lab.run(VIEWER, RELEASED, "-o", link, env=sudo).check_returncode()
    assert link.is_symlink() and lab.health(file)["samples"] == lab.health(RELEASED)["samples"]


def test_another_user_reads_no_ring_or_recording_whatever_the_umask(lab):
    old, new, copy, streamed, plain = (lab.folder / f"{name}.prof" for name in "abcde")
    script = f"""umask 0; touch {old} {plain}
        {AGENT} -n r -o {old} -- true; {AGENT} -n r -o {new} -- true
        {VIEWER} r -o {copy}; {VIEWER} r --stream > {streamed}"""
    lab.run("sh", "-ec", script).check_returncode()
    for file in (lab.rings / "profagent.r.ring", old, new, copy, streamed, plain):
        said = lab.run(*as_user(SOMEBODY), "cat", file, stdout=None).stderr
        assert ("Permission denied" in said) == (file != plain)
