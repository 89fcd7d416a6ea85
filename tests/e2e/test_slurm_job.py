"""--slurm-job, on processes that bear the marks which Slurm gives them, and the names of -o."""

import itertools
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import AGENT, DEADLINE, NOBODY, read_line, wait_for
from users import SOMEBODY, as_user, open_to_all

NUMBERS = itertools.count(os.getpid() * 1000, 10)  # tests beside this one see the same /proc


@pytest.fixture
def job():
    return next(NUMBERS)


def variables(job, step=None, **more):
    more = {"JOB_ID": job, "STEP_ID": step, **more}
    return ["env", *(f"SLURM_{k}={v}" for k, v in more.items() if v is not None)]


class Marks:
    """Each way returns the words to put before a command, which then has that mark alone."""

    def __init__(self, lab):
        self.lab, self.roots = lab, set()

    def cgroup(self, is_wanted, path):
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        tops = [mount[1] for mount in mounts if is_wanted(mount)]
        if not tops:
            pytest.skip("no such cgroup hierarchy is mounted")
        self.roots.add(root := Path(tops[0], self.lab.folder.name))
        (root / path).mkdir(parents=True, exist_ok=True)
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', root / path / "cgroup.procs"]

    def v1(self, job, step):
        path = f"slurm/uid_0/job_{job}/step_{step}"
        return self.cgroup(lambda mount: mount[2] == "cgroup" and "freezer" in mount[3], path)

    def v2(self, job, step):
        path = f"slurmstepd.scope/job_{job}/step_{step}/user/task_0"
        return self.cgroup(lambda mount: mount[2] == "cgroup2", path)

    def daemon(self, job, step):
        script = f"""exec -a 'slurmstepd: [{job}.{step}]' "$0" -c '"$@"; exit' - "$@" """
        return ["bash", "-c", script, self.named("slurmstepd", "bash")]

    def variables(self, job, step):
        return variables(job, step if isinstance(step, int) else None)

    def named(self, name, program):
        if not (copy := self.lab.folder / name).exists():
            shutil.copy(shutil.which(program), copy)
        return copy

    def close(self):
        self.lab.close()
        for root in self.roots:
            for folder, _, _ in os.walk(root, topdown=False):
                wait_for(
                    lambda f=folder: not Path(f, "cgroup.procs").read_text(), "an empty cgroup"
                )
                os.rmdir(folder)


@pytest.fixture
def marks(lab):
    marks = Marks(lab)
    yield marks
    marks.close()


def start_shell(lab, *before, script="read line"):
    """Returns its own PID."""
    return int(read_line(lab.start(*before, "sh", "-c", f"echo $$; {script}").stdout))


def start_sleeper(lab, *before, program="sleep"):
    pid = start_shell(lab, *before, script=f"exec {program} 999")
    name = Path(program).name
    wait_for(lambda: Path(f"/proc/{pid}/comm").read_text() == f"{name}\n", name)
    return pid


def profiled(lab):
    return {process["pid"] for process in lab.health()["processes"]}


def wait_for_exactly(lab, *pids):
    wait_for(lambda: profiled(lab) >= set(pids), lambda: f"{pids} among {profiled(lab)}")
    assert profiled(lab) == set(pids)


@pytest.mark.usefixtures("sanitized")
@pytest.mark.parametrize(
    ("way", "source"), [("v1", "bpf"), ("v2", "perf"), ("daemon", "peek"), ("variables", "bpf")]
)
def test_the_job_s_steps_are_found_and_nothing_else(lab, job, marks, way, source):
    mark = getattr(marks, way)
    first, scripted = start_sleeper(lab, *mark(job, 0)), start_sleeper(lab, *mark(job, "batch"))
    start_sleeper(lab, *mark(job + 1, 0))
    start_sleeper(lab, *mark(job, 1))
    start_sleeper(lab, *mark(job, "batch"), program=marks.named("srun", "sleep"))
    start_shell(lab, *mark(job, "batch"))
    options = ("--slurm-job", job, "--source", source, "-o", lab.folder / "run.prof")
    lab.start_agent(*mark(job, 1), lab.agent_program, *options)
    wait_for_exactly(lab, first, scripted)
    wait_for_exactly(lab, first, scripted, start_sleeper(lab, *mark(job, 2)))


def test_slurm_s_own_marks_outrank_variables_and_its_placeholder_is_left_out(lab, job, marks):
    ours = start_sleeper(lab, *marks.v2(job, 0), *variables(job + 1, 0))
    start_sleeper(lab, *marks.daemon(job + 1, 0), *variables(job, 0))
    start_sleeper(lab, *marks.v2(job, "extern"))
    adopted = start_sleeper(lab, *marks.v2(job, "extern"), *as_user())
    lab.start_agent(AGENT, "--slurm-job", job)
    wait_for_exactly(lab, ours, adopted)


def test_only_a_step_s_task_is_a_rank_and_not_a_batch_script_s_helper(lab, job):
    task, helper = (start_sleeper(lab, *variables(job, step, PROCID=0)) for step in (0, None))
    lab.start_agent(AGENT, "--slurm-job", job)
    wait_for_exactly(lab, task, helper)
    assert {p["pid"]: p.get("rank") for p in lab.health()["processes"]} == {task: 0, helper: None}


def test_an_array_s_task_is_found_by_its_index(lab, job, marks):
    def task(number, index):
        told = variables(number, 0, ARRAY_JOB_ID=job, ARRAY_TASK_ID=index)
        return start_sleeper(lab, *marks.daemon(number, 0), *told)

    task(job, 4)
    task(job + 5, 3)  # submitted by the task, whose variables it has
    wanted = task(job + 1, 3), start_sleeper(lab, *marks.daemon(job + 1, 1))
    lab.start_agent(AGENT, "--slurm-job", f"{job}_3")
    wait_for_exactly(lab, *wanted)


@pytest.mark.parametrize(("ending", "wanted"), [("", [0, 1]), ("+0", [0]), ("+1", [1])])
def test_a_heterogeneous_job_is_found_whole_or_by_component(lab, job, marks, ending, wanted):
    told = variables(job, 0, HET_SIZE=2)
    pids = [start_sleeper(lab, *marks.daemon(job + offset, 0), *told) for offset in range(3)]
    lab.start_agent(AGENT, "--slurm-job", f"{job}{ending}")
    wait_for_exactly(lab, *(pids[offset] for offset in wanted))


@pytest.mark.lengthy
def test_it_waits_for_the_first_step_and_the_next_and_ends_after_the_last(lab, job):
    start_shell(lab, *variables(job))
    agent = lab.start(*variables(job, 0), AGENT, "--slurm-job", job, "-o", lab.folder / "run.prof")
    said = read_line(agent.stderr)
    assert (
        f"job {job} has no process on {socket.gethostname()} but for" in said and "waiting" in said
    )
    first = start_sleeper(lab, *variables(job, 1))
    assert f"attached to {first}" in read_line(agent.stderr)
    wait_for_exactly(lab, first)
    for cue in (signal.SIGUSR1, signal.SIGALRM, signal.SIGQUIT, signal.SIGRTMIN):
        os.killpg(agent.pid, cue)
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: lab.threads()[first]["state"] == "ended", "the first step to end")
    second = start_sleeper(lab, *variables(job, 2))
    wait_for_exactly(lab, first, second)
    os.kill(second, signal.SIGKILL)
    assert "the job ended" in agent.communicate(timeout=DEADLINE)[1].decode()
    assert agent.returncode == 0


def test_a_job_that_is_elsewhere_idle_or_another_user_s_is_refused(lab, job, marks):
    def refusal(*before):
        result = lab.run(*before, lab.agent_program, "--slurm-job", job, "-d", "100ms")
        assert result.returncode == 1 and not list(lab.rings.iterdir())
        return result.stderr

    open_to_all(lab)
    assert f"job {job} has no process on {socket.gethostname()}; squeue" in refusal()
    assert "that you can see" in refusal(*as_user())
    assert "from a step of its own" in refusal(*variables(job))
    start_sleeper(lab, *marks.daemon(job, 0), *as_user(SOMEBODY))
    assert f"belongs to user {SOMEBODY}, not to you" in refusal(*as_user())


@pytest.mark.usefixtures("sanitized")
def test_the_recording_is_named_for_its_host_and_job(lab, job):
    pid = start_sleeper(lab, *variables(job, 0))
    sudo = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    for number, choice in ((job, ("--slurm-job", job)), (7, ("-p", pid))):
        options = (*choice, "--source", "peek", "-d", "100ms", "-o", lab.folder / "%j/%h-5%%j.prof")
        result = lab.run(*variables(7), lab.agent_program, *options, env=sudo)
        assert result.returncode == 0, result.stderr
        file = lab.folder / f"{number}/{socket.gethostname()}-5%j.prof"
        assert lab.health(file)["source"] == "peek" and file.parent.stat().st_uid == NOBODY
    result = lab.run(lab.agent_program, "--slurm-job", job, "-o", lab.folder / "no/such/%h.prof")
    assert result.returncode == 1 and "cannot make the folder" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        *(
            (f"--slurm-job={id}", "like 123, 123_4")
            for id in ("", 0, "12.0", "12_", "1_2+3", 2**32)
        ),
        ("--slurm-job 12 -p 1", "give no -p"),
        ("--slurm-job 12 -- true", "give no -p"),
        ("--slurm-job 12 --check", "--check runs"),
        ("-p 1 -o %j.prof", "SLURM_JOB_ID names no job"),
        ("-p 1 -o %n.prof", "unknown '%n'"),
        ("-p 1 -o 100%", "%% for a percent sign"),
    ],
)
def test_a_bad_id_or_name_is_explained(lab, arguments, words):
    result = lab.run(AGENT, *arguments.split())
    assert result.returncode == 2 and words in result.stderr
