"""The ring as a file: its name, its size, who may use it, and how long it stays."""

import json
import os
import shutil

import pytest

from harness import AGENT, JOBS, NOBODY, ROOT, VIEWER, share, wait_for

SPINNER = (JOBS / "native", "recurse", 3)


def record(lab, name, *options):
    return lab.run(AGENT, "-n", name, *options, "--", "true")


def listed(lab):
    return [(row["name"], row["state"]) for row in json.loads(lab.view("--list", "--json"))["rows"]]


@pytest.fixture
def on_tmpfs(lab):
    """Runs a script with the rings on a file system of its own, of the given size."""

    def run(size, script):
        setup = f"mount -t tmpfs -o size={size},mode=1777 tmpfs $PROF_DIR && cd $PROF_DIR"
        return lab.run("unshare", "--mount", "sh", "-ec", f"{setup}; {script}")

    return run


def test_a_live_agent_keeps_its_name(lab):
    lab.attach(lab.job(*SPINNER), "-n", "taken")
    result = record(lab, "taken")
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert "in use by a live agent" in result.stderr and "-n" in result.stderr
    lab.gather(10, "taken")


def test_three_ended_rings_stay_and_clean_removes_only_those(lab):
    lab.attach(lab.job(*SPINNER), "-n", "live")
    for name in "abcdee":
        record(lab, name).check_returncode()
    assert listed(lab) == [*((name, "finished") for name in "edcb"), ("live", "live")]
    assert "live " in lab.view("--list")
    lab.view("--clean")
    assert listed(lab) == [("live", "live")]


def test_a_mistyped_command_leaves_the_earlier_ring_of_its_name(lab):
    record(lab, "kept").check_returncode()
    assert lab.run(AGENT, "-n", "kept", "--", "no-such-program").returncode == 1
    assert listed(lab) == [("kept", "finished")]


def test_a_ring_is_found_by_name_pid_path_or_as_the_newest(lab):
    record(lab, "older").check_returncode()
    job = lab.job(*SPINNER)
    lab.attach(job, "-n", "named")
    for source in ([], ["named"], [job.pid], [lab.rings / "profagent.named.ring"]):
        assert lab.health(*source)["pid"] == job.pid


@pytest.mark.parametrize("obstacle", ["file", "symlink"])
def test_what_is_not_a_ring_is_never_replaced(lab, obstacle):
    precious = lab.folder / "precious"
    precious.write_text("keep me")
    path = lab.rings / "profagent.x.ring"
    path.symlink_to(precious) if obstacle == "symlink" else shutil.copy(precious, path)
    assert record(lab, "x").returncode == 1
    lab.view("--clean")
    assert path.read_text() == precious.read_text() == "keep me"


@pytest.mark.alone
def test_a_ring_that_has_wrapped_accounts_for_every_sample(lab):
    agent = lab.attach(lab.job(*SPINNER), "--ring-size", "64K", "-F", 9999, "-e", "cpu")
    wait_for(lambda: lab.health()["overwritten"], "the ring to wrap")
    summary = lab.stop(agent)
    health = lab.health()
    assert f" {health['samples'] + health['overwritten']:,} samples" in summary
    assert health["lost"] == health["overwritten"] + health["dropped"]
    assert health["bytes_written"] > 60 << 10 and health["ring_size"] <= 64 << 10
    assert share(lab.stacks(), lambda s: "spin" in s.frames) == 1


def test_the_default_takes_an_eighth_of_what_is_free_and_reserves_it(on_tmpfs):
    result = on_tmpfs("64M", f"fallocate -l 56M job; {AGENT} -n r -- true; stat -c '%s %b' *.ring")
    size, blocks = map(int, result.stdout.split())
    assert 1000 << 10 < size <= 1 << 20 and blocks * 512 >= size


def test_ended_rings_give_way_when_space_is_short(on_tmpfs):
    result = on_tmpfs("64M", f"for n in a b c; do {AGENT} -n $n -- true; done; ls")
    assert result.stdout == "profagent.c.ring\n"


@pytest.mark.parametrize(("used", "options"), [("65400K", ""), ("48M", "--ring-size 16M")])
def test_a_nearly_full_folder_is_refused(on_tmpfs, used, options):
    result = on_tmpfs("64M", f"fallocate -l {used} job; {AGENT} {options} -p $$ || ls -A")
    assert result.stdout == "job\n" and result.stderr.count("\n") == 1
    assert "free, too little" in result.stderr and "PROF_DIR" in result.stderr


@pytest.mark.alone
def test_under_sudo_only_the_invoking_user_reads_and_nobody_writes(lab, on_tmpfs):
    viewer = shutil.copy(VIEWER, lab.folder)
    private = lab.folder / "private"
    private.mkdir(mode=0o700)
    job = lab.job(shutil.copy(SPINNER[0], private), *SPINNER[1:])
    result = on_tmpfs(
        "256M",
        f"""as() {{ id=$1; shift; setpriv --reuid $id --regid {NOBODY} --clear-groups "$@"; }}
        SUDO_UID={NOBODY} SUDO_GID={NOBODY} {AGENT} -n r -F 999 -d 0.3 -p {job.pid}
        as {NOBODY} {viewer} r --print top | grep -c ' spin$'
        as {NOBODY - 1} {viewer} r || echo no reading
        as {NOBODY} truncate -s 0 *.ring || echo no writing
        as {NOBODY} chmod 666 *.ring || echo no sharing""",
    )
    assert result.stdout.splitlines() == [
        "1",
        "no reading",
        "no writing",
        "no sharing",
    ], result.stderr


def test_a_ring_planted_by_another_user_is_not_opened_by_name(lab):
    record(lab, "planted").check_returncode()
    os.chown(lab.rings / "profagent.planted.ring", NOBODY, NOBODY)
    assert f"belongs to user {NOBODY}" in lab.run(VIEWER, "planted").stderr
    assert listed(lab) == []


def test_a_ring_of_each_format_version_still_opens(lab):
    rings = sorted((ROOT / "tests/formats").glob("*.ring"))
    assert rings
    for ring in rings:
        folded = lab.view(ring, "--all-frames", "-f", "folded")
        assert folded == ring.with_suffix(".folded").read_text()
