"""Who is a rank, and which: launchers and their children inherit variables such as RANK."""

import json
import os
import re

import pytest

from harness import QUICK_IMPORTS, SOURCES, python_in, read_line, wait_for

TRAINING = SOURCES / "training"
ONE_THREAD = {**QUICK_IMPORTS, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
SRUN = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": 1, "SLURM_LOCALID": 0}
POD = {"RANK": 0, "WORLD_SIZE": 1}
LAUNCHER, UNKNOWN, NOTHING = ("launcher", None), ("rank", None), (None, None)


def as_text(variables):
    return {name: str(value) for name, value in variables.items()}


def judge(lab, job, source="bpf"):
    """Returns each process's role and rank, and the overview."""
    agent = lab.attach(job, "--source", source)
    wait_for(lambda: lab.health()["span"] > 2, "two seconds")
    lab.stop(agent)
    print(lab.view("--print", "overview"))
    processes = sorted(lab.health()["processes"], key=lambda process: process["pid"] != job.pid)
    return [(process["role"], process["rank"]) for process in processes], lab.report("overview")


@pytest.mark.lengthy
def test_torchrun_in_a_pod_that_has_a_rank_is_no_rank(lab):
    meeting = ("--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", 29500)
    job = lab.job(
        *(python_in("torch-pypi"), SOURCES / "on_loopback.py", *meeting),
        *(TRAINING / "faulty_ranks.py", "none"),
        env=as_text(POD | ONE_THREAD),
    )
    try:
        (launcher, *ranks), overview = judge(lab, job)
    finally:
        job.terminate()  # it passes that on to its ranks, which have groups of their own
        job.wait()
    assert launcher == LAUNCHER and sorted(ranks) == [("rank", 0), ("rank", 1)]
    assert sorted(row["rank"] for row in overview["rows"] if "phases" in row) == [0, 1]
    assert "other" not in [finding["kind"] for finding in overview["findings"]]


@pytest.mark.lengthy
def test_ranks_that_are_spawned_under_srun_have_their_own_numbers_and_their_parent_is_no_rank(lab):
    script = (python_in("torch-pypi"), TRAINING / "spawned_ranks.py", lab.folder / "meeting")
    job = lab.job(*script, env=as_text(SRUN | ONE_THREAD))
    (launcher, *ranks), overview = judge(lab, job, "peek")
    assert launcher == LAUNCHER and sorted(ranks) == [("rank", 0), ("rank", 1)]
    assert sorted(row["rank"] for row in overview["rows"] if "phases" in row) == [0, 1]
    assert "other" not in [finding["kind"] for finding in overview["findings"]]


def await_ranks(lab, job, source):
    """The job's ranks each print their PID, rank and local rank."""
    told = [json.loads(read_line(job.stdout)) for _ in range(2)]
    wanted = {pid: ("rank", rank, local) for pid, rank, local in told}
    lab.attach(job, "--source", source)

    def ranks():
        rows = lab.health()["processes"]
        found = {row["pid"]: (row["role"], row["rank"], row["local_rank"]) for row in rows}
        return {pid: labels for pid, labels in found.items() if labels[0] == "rank"}

    wait_for(lambda: ranks() == wanted, ranks)
    for pid, rank, _ in told:
        rows = lab.report("threads", "--all-threads", "--rank", rank)["rows"]
        assert {row["pid"] for row in rows if row["role"] == "rank"} == {pid}


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("case", "source"), [("joined", "bpf"), ("arguments", "perf"), ("variables", "peek")]
)
def test_a_rank_that_learns_its_number_after_it_has_started_has_it(lab, preloaded, case, source):
    script = (TRAINING / "late_ranks.py", case, lab.folder / "meeting")
    with preloaded.job(*script, env={"GLOO_SOCKET_IFNAME": "lo"}) as job:
        await_ranks(lab, job, source)


def node(name, role, variables=None, *children):
    """A process of process_tree.py, with the role and rank that it should be given."""
    roles = {name: role}
    for _, theirs in children:
        roles |= theirs
    return [name, variables or {}, [plan for plan, _ in children]], roles


def numbered(first, rank, local, **others):
    return [
        node(f"train{n}", ("rank", first + n), {rank: first + n, local: n, **others})
        for n in range(2)
    ]


MPI = ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK")
PADDLE = ("PADDLE_TRAINER_ID", "PADDLE_RANK_IN_NODE")
ELASTIC = {"TORCHELASTIC_RUN_ID": "none"}
LIGHTNING = {"NODE_RANK": 1, "WORLD_SIZE": 4}
TREES = {
    "torchrun under mpirun": node(
        "torchrun", LAUNCHER, {MPI[0]: 1, MPI[1]: 0}, *numbered(2, "RANK", "LOCAL_RANK", **ELASTIC)
    ),
    "mpirun in a pod": node("mpirun", LAUNCHER, POD, *numbered(0, *MPI)),
    "Paddle's launcher in a pod": node("launch", LAUNCHER, POD, *numbered(0, *PADDLE)),
    "shells on both sides of the launcher": node(
        "sh_outer",
        LAUNCHER,
        POD,
        node("monitor", NOTHING),
        node(
            "torchrun",
            LAUNCHER,
            {},
            node(
                "sh_inner",
                LAUNCHER,
                {"LOCAL_RANK": 0, **ELASTIC},
                node("train", ("rank", 0), {}, node("uploader", ("helper", 0))),
            ),
        ),
    ),
    "a wrapper with one child": node("wrapper", LAUNCHER, SRUN, node("train", ("rank", 1))),
    "children that inherit one number": node(
        "sh", LAUNCHER, SRUN, node("train0", UNKNOWN), node("train1", UNKNOWN)
    ),
    "Lightning under srun": node(
        "train0",
        UNKNOWN,
        SRUN,
        node("logger", ("helper", None), {"LOCAL_RANK": 0, **LIGHTNING}),
        node("still_loading", UNKNOWN, {"LOCAL_RANK": 1, **LIGHTNING}),
    ),
    "children of ranks in a collective": node(
        "torchrun",
        LAUNCHER,
        POD,
        node("train", ("rank", 0), {"LOCAL_RANK": 0, **ELASTIC}, node("meet0", ("helper", 0))),
        node("waits", ("rank", 1), {"RANK": 1, **ELASTIC}, node("meet1", ("helper", 1))),
    ),
    "a child that trains too": node(
        "torchrun",
        LAUNCHER,
        POD,
        node("train0", ("rank", 0), {"LOCAL_RANK": 0, **ELASTIC}, node("train1", UNKNOWN)),
    ),
    "a wrapper of a rank in a collective": node(
        "wrapper", LAUNCHER, SRUN, node("meet", ("rank", 1), {}, node("meet_too", ("helper", 1)))
    ),
    "a rank that sets RANK for itself": node(
        "train", ("rank", 1), SRUN, node("logger", ("helper", 1), {"RANK": 1, "LOCAL_RANK": 0})
    ),
}


@pytest.mark.usefixtures("sanitized")
@pytest.mark.parametrize("tree", TREES)
def test_inherited_variables_make_no_rank_and_give_no_wrong_number(lab, tree):
    plan, wanted = TREES[tree]
    for name, file in (
        ("backward", "autograd/__init__"),
        ("barrier", "distributed/distributed_c10d"),
    ):
        module = lab.folder / f"site-packages/torch/{file}.py"
        module.parent.mkdir(parents=True)
        module.write_text(f"import time\ndef {name}():\n    time.sleep(3600)\n")
    job = lab.start(
        *(python_in("python3.12"), SOURCES / "process_tree.py", json.dumps(plan)),
        env={"PYTHONPATH": os.fspath(lab.folder / "site-packages")},
    )
    lab.attach(job)

    def roles():
        """Each process takes its name last of all, and then waits."""
        rows = lab.report("threads", "--all-threads")["rows"]
        return {
            name: (row["role"], row["rank"])
            for row in rows
            if row["state"] == "sleeping" and (name := comm_of(row["pid"])) in wanted
        }

    def comm_of(pid):
        with open(f"/proc/{pid}/comm") as name:
            return name.read().strip()

    def trainers():
        rows = lab.report("stacks")["rows"]
        inside = [row for row in rows if re.search("backward|barrier", "".join(row["frames"]))]
        return sum(len(row["threads"]) for row in inside)

    training = sum(name.startswith(("train", "meet")) for name in wanted)
    wait_for(lambda: trainers() == training and roles() == wanted, roles)
    assert "helper" not in [row["role"] for row in lab.report("phases")["threads"]]
