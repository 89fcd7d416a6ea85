"""Jobs of many processes: who is profiled, and what each is called."""

import os
import re
import shlex
import shutil
import time
from pathlib import Path

import pytest

from harness import AGENT, JOBS, SOURCES, VIEWER, frame_at, python_in, read_line, share, wait_for

SPINNER = f"{JOBS}/native recurse 3"
DISTRIBUTED = SOURCES / "distributed.py"


def processes(lab):
    return lab.health()["processes"]


def spinning(lab):
    return {stack.process for stack in lab.stacks() if "spin" in stack.frames}


def tell(job):
    job.stdin.write(b"\n")
    job.stdin.flush()


def shows_deadlock(text):
    blocks = text.split("\n\n")
    wanted = [
        (
            "rank 0): main thread",
            frame_at("synchronise_gradients", DISTRIBUTED, "all_reduce"),
            "c10d::Work::wait",
        ),
        ("rank 1): main thread", frame_at("write_metrics", DISTRIBUTED, "lock"), "sem_wait"),
    ]
    return all(any(all(part in block for part in parts) for block in blocks) for parts in wanted)


@pytest.mark.alone
def test_a_deadlock_shows_at_once_and_still_after_the_ring_has_wrapped(lab, torchrun):
    launcher = torchrun(DISTRIBUTED, "deadlock", "with-chatter")
    began = time.monotonic()
    lab.attach(launcher, "--ring-size", "128K", "-F", 9999)
    wait_for(lambda: shows_deadlock(lab.view("--print", "stacks")), "both ranks' stacks")
    print(f"shown after {time.monotonic() - began:.2f} s")
    roles = {(p["role"], p["rank"], p["local_rank"]) for p in processes(lab)}
    assert roles == {("launcher", None, None), ("rank", 0, 0), ("rank", 1, 1)}

    wait_for(lambda: lab.health()["bytes_written"] > 256 << 10, "the ring to wrap")
    assert lab.health()["overwritten"] > 0 and shows_deadlock(lab.view("--print", "stacks"))
    assert "rank 0" not in lab.view("--print", "stacks", "--rank", 1)
    assert share(lab.wall_stacks("--rank", 1), lambda s: "rank 1)" in s.process) == 1


@pytest.mark.alone
@pytest.mark.parametrize(
    ("start", "per_rank", "epochs"),
    [
        pytest.param("fork", 2, 10, id="fork"),
        pytest.param("forkserver", 2, 10, id="forkserver", marks=pytest.mark.slow),
        pytest.param("spawn", 1, 2, id="spawn", marks=pytest.mark.slow),  # each imports PyTorch
    ],
)
def test_workers_that_respawn_each_epoch_are_all_named(lab, torchrun, start, per_rank, epochs):
    agent = lab.attach(torchrun(DISTRIBUTED, "loader", start, per_rank), "-F", 499)

    def workers():
        return [p for p in processes(lab) if p["role"] == "worker"]

    wait_for(lambda: len(workers()) >= 2 * per_rank * epochs, "several epochs")
    lab.stop(agent)
    assert {worker["rank"] for worker in workers()} == {0, 1}
    loading = [s for s in lab.stacks() if s.has("Squares.__getitem__")]
    assert share(loading, lambda s: re.search(r"DataLoader worker of rank [01]\)", s.process)) == 1
    of_workers = [s for s in lab.stacks("--all-frames") if "worker" in s.process]
    # A page cannot be read while the kernel copies it for the child, and may hold a frame's name.
    unnamed = share(of_workers, lambda s: "[unknown]" in s.user)
    print(f"{unnamed:.4f} of {sum(s.count for s in of_workers)} samples have a nameless frame")
    assert unnamed < 0.01
    assert share(of_workers, lambda s: s.has("[truncated]") or s.has("[gap]")) < 0.02


@pytest.mark.alone
@pytest.mark.usefixtures("sanitized")
@pytest.mark.parametrize("python", ["python3.10", "python3.11", "python3.13"])
def test_workers_that_live_50_ms_have_their_own_names(lab, python):
    job = lab.job(python_in(python), SOURCES / "python_tree.py", "respawn")
    working = [s for s in lab.profile(job, 1000, rate=499) if s.has("brief_work")]
    assert len({stack.process for stack in working}) >= 20
    for stack in working:
        assert stack.has(f"worker_{re.search(r'[(]([0-9]+)', stack.process)[1]} (<string>:1)")


@pytest.mark.usefixtures("sanitized")
def test_old_new_and_reparented_descendants_are_followed_until_the_last_ends(lab):
    job = lab.job("sh", "-c", f"({SPINNER}; true) & read line; ({SPINNER} &); read line")
    agent = lab.attach(job, "-F", 499)
    tell(job)
    wait_for(lambda: len(spinning(lab)) == 2, "both spinners")
    tell(job)
    os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
    lab.gather(200)
    child = next(p["pid"] for p in processes(lab) if p["process"] == "native")
    assert lab.health(child)["pid"] == job.pid
    os.killpg(job.pid, 9)
    assert "the job ended" in agent.communicate(timeout=30)[1].decode() and agent.returncode == 0


def test_a_child_that_was_already_exiting_does_not_keep_the_agent(lab):
    # The first process of a PID namespace stays in its exit until the second has been reaped.
    script = """if True:
        import ctypes, os, signal
        ctypes.CDLL(None).unshare(0x20000000)
        first, second = (os.fork() or signal.pause() for _ in range(2))
        os.kill(first, signal.SIGKILL)
        os.waitid(os.P_PID, second, os.WEXITED | os.WNOWAIT)
        print("ready", flush=True)
        input()"""
    job = lab.job(python_in("python3.12"), "-c", script)
    agent = lab.attach(job)
    tell(job)
    assert "the job ended" in agent.communicate(timeout=30)[1].decode()


def test_no_children_leaves_them_out(lab):
    job = lab.job("sh", "-c", f"{SPINNER} & read line; {SPINNER} & exec {SPINNER}")
    lab.attach(job, "--no-children", "-F", 499)
    tell(job)
    lab.gather(300)
    assert [p["pid"] for p in processes(lab)] == [job.pid] and len(spinning(lab)) == 1


@pytest.mark.alone
def test_the_agent_leaves_itself_out_of_its_own_shell_s_tree(lab):
    lab.run("sh", "-c", f"{AGENT} -p $$ -d 0.3; true").check_returncode()
    assert [p["process"] for p in processes(lab)] == ["sh"]


@pytest.mark.parametrize(
    ("variables", "ranks"),
    [
        ("RANK=5 LOCAL_RANK=1 SLURM_PROCID=2", (5, 1)),
        ("SLURM_PROCID=6 SLURM_LOCALID=2", (6, 2)),
        ("OMPI_COMM_WORLD_RANK=7 OMPI_COMM_WORLD_LOCAL_RANK=3", (7, 3)),
        ("PMI_RANK=8", (8, None)),
        ("PADDLE_TRAINER_ID=9 PADDLE_RANK_IN_NODE=0", (9, 0)),
        ("RANK=first", (None, None)),
    ],
)
def test_ranks_come_from_the_launcher_s_variables_and_nothing_else_is_kept(lab, variables, ranks):
    given = dict(word.split("=") for word in variables.split())
    lab.profile(lab.job(*SPINNER.split(), env={**given, "TOKEN": "hunter2hunter2"}), 20)
    assert [(p["rank"], p["local_rank"]) for p in processes(lab)] == [ranks]
    assert b"hunter2" not in next(lab.rings.iterdir()).read_bytes()


@pytest.mark.alone
def test_whoever_reuses_a_pid_is_not_profiled(lab):
    script = f"""
        sleep 100 & keeper=$!; sleep 100 & victim=$!
        {AGENT} -p $keeper,$victim -F 999 -n reuse 2>log & agent=$!
        until grep -qs 'view it' log; do sleep 0.05; done
        kill -STOP $agent; kill $victim; wait $victim
        echo $((victim - 1)) >/proc/sys/kernel/ns_last_pid
        {SPINNER} & [ $! = $victim ] && echo reused
        sleep 0.3; kill -CONT $agent; sleep 0.3; kill $agent; wait $agent"""
    result = lab.run(
        "unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, cwd=lab.folder
    )
    assert "reused" in result.stdout and result.returncode == 0
    assert {p["process"] for p in processes(lab)} == {"sleep"} and not spinning(lab)


@pytest.mark.alone
def test_a_process_that_cannot_be_read_is_named_and_the_others_go_on(lab):
    without = ["setpriv", "--bounding-set", "-sys_ptrace"]
    # Without the capability, root reads only processes that have no capability more than it.
    inner = lab.job(
        *without, "sh", "-c", f"setpriv --reuid 65534 sleep 100 & sleep 0.2; exec {SPINNER}"
    )
    lab.run(*without, AGENT, "-p", inner.pid, "-d", 0.5, "-F", 499).check_returncode()
    (unreadable,) = (p for p in processes(lab) if p["problem"])
    assert f"cannot read process {unreadable['pid']}" in lab.run(VIEWER).stderr
    assert "CAP_SYS_PTRACE" in unreadable["problem"] and spinning(lab)
    assert lab.threads("--pid", unreadable["pid"])[unreadable["pid"]]["sleeping"] == 1


def test_a_cgroup_s_members_are_found_also_when_they_are_moved_in_later(lab):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [m[1] for m in mounts if m[2] == "cgroup2" or (m[2] == "cgroup" and "pids" in m[3])]
    if not roots:
        pytest.skip("no cgroup hierarchy is mounted")
    group = Path(roots[0], lab.folder.name)
    (group / "below").mkdir(parents=True)
    first, later, _outsider = (lab.job(*SPINNER.split()) for _ in range(3))
    try:
        assert "no process" in lab.run(AGENT, "--cgroup", group).stderr
        (group / "below/cgroup.procs").write_text(str(first.pid))
        agent = lab.start(AGENT, "--cgroup", group, "-F", 499)
        assert f"attached to {first.pid}" in read_line(agent.stderr)
        (group / "cgroup.procs").write_text(str(later.pid))
        wait_for(lambda: spinning(lab) == {f"native ({j.pid})" for j in (first, later)}, "both")
    finally:
        for job in (first, later):
            job.kill()
            job.wait()
        (group / "below").rmdir()
        group.rmdir()
    assert agent.wait(timeout=30) == 0
    assert "no cgroup" in lab.run(AGENT, "--cgroup", group).stderr


@pytest.mark.alone
@pytest.mark.parametrize("agent_is", ["outside", "between", "inside"])
def test_a_container_s_files_and_pids_are_seen_through_the_right_view(lab, agent_is):
    """The container has PID and mount namespaces, and runs from an overlay that only it has."""
    for name in ("lower", "work", "app"):
        (lab.folder / name).mkdir()
    shutil.copy(JOBS / "libfirst.so", lab.folder / "lower/libjob.so")
    shutil.copy(JOBS / "libsecond.so", lab.folder / "app/libjob.so")  # what the path means outside
    namespaces = "unshare --pid --fork --mount-proc --kill-child"
    agent = f"{AGENT} -F 999 -d 1 -n boxed -p"
    code = f"import ctypes; w = ctypes.CDLL('{lab.folder}/app/libjob.so').work\n"
    code += "open('up', 'w')\nwhile 1: w()"
    job = shlex.join([str(python_in("python3.12")), "-c", code])
    mount = "mount -t overlay overlay -o lowerdir=lower:work app"
    attach = f"& until [ -e up ]; do sleep 0.05; done; {agent} $!; kill -9 $!"
    box = f"{namespaces} sh -c {shlex.quote(f'{mount}; exec {job}')}"
    script = {
        "outside": f"{box} {attach}",
        "between": f"{namespaces} sh -c {shlex.quote(f'{box} {attach}')}",
        "inside": f"{namespaces} sh -c {shlex.quote(f'{mount}; {job} {attach}')}",
    }[agent_is]
    lab.run("sh", "-c", script, cwd=lab.folder).check_returncode()

    # Inside, the agent takes its reader to be there too, and ours is not: it finds another file.
    wanted = "libjob.so+0x" if agent_is == "inside" else "spin_in_first"
    stacks = lab.stacks()
    assert share(stacks, lambda s: s.has("<module> (<string>:3)") and s.has(wanted)) > 0.9
    assert not any(stack.has("spin_in_other") for stack in stacks)
    (pid,) = (p["pid"] for p in processes(lab) if p["process"].startswith("python"))
    assert pid > 1 and (pid < 100) == (agent_is != "outside")
